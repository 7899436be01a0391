"""A credential that an upstream repeats does not reach the tool."""

import base64
import gzip
import json
import time
from urllib.parse import quote

import pytest
from support import Reply, text
from support.sly import sends
from support.unruly import allow

SECRET = "s3cret/0123+abcd=="
STARS = "*" * len(SECRET)
BASIC = base64.b64encode(f"ada@example.com:{SECRET}".encode()).decode()


@pytest.fixture
def host_with(folder, serve, upstream):
    def start(*lines, env=""):
        folder.add("sly", env + allow(upstream.url, *lines))
        return serve(env={"KEY": SECRET})

    return start


@pytest.mark.parametrize(
    "header",
    [
        'Authorization = "Bearer ${KEY}"',
        f'Authorization = "Basic {BASIC}"',
        f"""Authorization = 'Token token="{SECRET}"'""",
        f'Cookie = "theme=dark; id={SECRET}"',
        f'X-Api-Key = "{SECRET}"',
        'X-Team = "${KEY}"',
    ],
)
def test_a_header_s_credential_is_masked_in_the_body_and_the_headers(host_with, upstream, header):
    host, name = host_with(f"headers = {{ {header} }}"), header.split()[0]
    escaped = [SECRET.replace("/", r"\/").replace("+", r"\u002B"), quote(SECRET, safe="")]
    upstream.routes["/"] = lambda it: Reply(
        " ".join([it.headers[name], SECRET, *escaped, "ada@example.com dark"]),
        401,
        {"X-Seen": f"<{SECRET}>"},
    )
    got = sends(host, upstream.url)
    assert "s3cret" not in str(got) and BASIC not in str(got)
    masks = [STARS, *("*" * len(it) for it in escaped)]
    assert got["body"].endswith(" ".join([*masks, "ada@example.com dark"]))
    assert got["headers"]["x-seen"] == f"<{STARS}>"
    assert got["size"] == int(got["headers"]["content-length"])


def test_a_header_that_is_no_credential_is_left_in(host_with, upstream):
    said = "2022-06-28 123e4567-e89b-12d3-a456-426614174000 demo"
    version, tenant, short = said.split()
    headers = f'headers = {{ Api-Version = "{version}", X-Tenant = "{tenant}", X-Key = "{short}" }}'
    upstream.routes["/"] = Reply(gzip.compress(said.encode()), headers={"Content-Encoding": "gzip"})
    host = host_with(headers)
    assert sends(host, upstream.url)["body"] == said
    packed = sends(host, upstream.url, headers={"Accept-Encoding": "br, gzip"})
    assert packed["headers"]["content-encoding"] == "gzip"
    assert upstream.requests[-1].headers["Accept-Encoding"] == "br, gzip"


def basic(pair):
    return f'Authorization = "Basic {base64.b64encode(pair.encode()).decode()}"'


@pytest.mark.parametrize(
    ("header", "ordinary", "secret"),
    [
        ('Cookie = "region=us-east-1; PHPSESSID=a1b2c3d4e5"', "us-east-1", "a1b2c3d4e5"),
        (
            """Authorization = 'App Device="production", Token="a1b2c3d4"'""",
            "production",
            "a1b2c3d4",
        ),
        (basic(f"{SECRET}:x"), "x", SECRET),
        (basic(f"{SECRET}:api_token"), "api_token", SECRET),
        (basic(f"{SECRET}:x-oauth-basic"), "x-oauth-basic", SECRET),
        (basic("ada.lovelace@example.com:short"), "ada.lovelace@example.com", ""),
    ],
)
def test_only_the_secret_part_of_a_header_is_masked(host_with, upstream, header, ordinary, secret):
    upstream.routes["/"] = Reply(f"{ordinary} {secret}")
    got = sends(host_with(f"headers = {{ {header} }}"), upstream.url)
    assert got["body"] == f"{ordinary} {'*' * len(secret)}"


def test_it_is_masked_across_chunks_and_a_false_start_is_given_back(host_with, upstream):
    def trickle():
        for byte in f"a {SECRET} s3cret/0 s3c".encode():
            yield bytes([byte])
            time.sleep(0.005)

    upstream.routes["/"] = lambda _: Reply(trickle())
    host = host_with('headers = { X-Api-Key = "${KEY}" }')
    assert sends(host, upstream.url)["body"] == f"a {STARS} s3cret/0 s3c"


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ({"Accept-Encoding": "br, gzip"}, "gzip"),
        ({"Accept-Encoding": "zstd"}, "identity"),
        ({"Accept-Encoding": "gzip", "Range": "bytes=0-"}, "identity"),
        ({}, None),
    ],
)
def test_a_tool_cannot_have_it_compressed(host_with, upstream, asked, sent):
    packed = gzip.compress(f"key {SECRET}".encode())
    upstream.routes["/"] = Reply(packed, headers={"Content-Encoding": "gzip"})
    got = sends(host_with('headers = { X-Api-Key = "${KEY}" }'), upstream.url, headers=asked)
    assert got["body"] == f"key {STARS}" and "content-encoding" not in got["headers"]
    assert upstream.requests[0].headers["Accept-Encoding"] == sent


def test_a_swapped_secret_is_masked_also_inside_basic(host_with, upstream):
    host = host_with(env=f'env.A = {{ secret = "${{KEY}}", send_to = "{upstream.url}" }}\n')
    placeholder = text(host.call("sly_variable", {"name": "A"}))
    upstream.routes["/"] = lambda it: Reply(it.headers["Authorization"])
    basic = base64.b64encode(f"ada@example.com:{placeholder}".encode()).decode()
    for given, masked in [(f"Bearer {placeholder}", STARS), (f"Basic {basic}", "*" * len(BASIC))]:
        assert (
            sends(host, upstream.url, headers={"Authorization": given})["body"].split()[1] == masked
        )


def test_a_link_that_repeats_a_key_still_works(host_with, upstream):
    entry = f'env.A = {{ secret = "${{KEY}}", send_to = "{upstream.url}", query = "key" }}\n'
    host = host_with(env=entry)
    first = f"/?key={text(host.call('sly_variable', {'name': 'A'}))}"
    upstream.routes["/"] = lambda it: Reply(f"{it.path}&page=2")
    got = sends(host, upstream.url + first)
    assert got["body"] == f"{first}&page=2" and "content-length" not in got["headers"]
    sends(host, upstream.url + got["body"])
    assert upstream.requests[1].path == f"/?key={quote(SECRET, safe='')}&page=2"


def test_an_oauth_token_is_masked(host_with, upstream):
    upstream.routes["/token"] = Reply(json.dumps({"access_token": SECRET}))
    upstream.routes["/"] = lambda it: Reply(it.headers["Authorization"])
    oauth = (
        f'oauth = {{ token_url = "{upstream.url}/token", client_id = "a", client_secret = "b" }}'
    )
    assert sends(host_with(oauth), upstream.url)["body"] == f"Bearer {STARS}"
