"""`send_to`: the tool holds a placeholder, and the secret goes to one place alone."""

import base64
import re
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from support import Reply, text, upstream_server
from support.sly import sends, stopped
from support.unruly import allow

SECRET = "real/s3cret+&=value"
METHODS = "methods = ['GET', 'POST']"


def basic(pair: str) -> str:
    return "Basic " + base64.b64encode(pair.encode()).decode()


def held(host, name: str = "TOKEN") -> str:
    return text(host.call("sly_variable", {"name": name}))


@pytest.fixture
def start(folder, serve, upstream):
    def start(place: str = "", rules: str = "", secret: str = SECRET, **env: str):
        entry = f"secret = '${{REAL}}', send_to = '{upstream.url}/api/' {place and ','} {place}"
        variables = f"[env]\nTOKEN = {{ {entry} }}\nOTHER = {{ {entry} }}\n"
        folder.add("sly", variables + allow(upstream.url, METHODS) + rules)
        return serve(env={"REAL": secret} | env)

    return start


def test_a_placeholder_is_url_safe_and_does_not_depend_on_the_secret(start, folder):
    host = start()
    assert re.fullmatch(r"\w{16,}", held(host), re.ASCII)
    assert held(host) == held(start(secret="another")) != held(host, "OTHER")
    listed = str(folder.listing(env={"REAL": SECRET}))
    assert "/api/ in the header authorization" in listed and SECRET not in listed


def test_the_secret_is_swapped_in_authorization_and_inside_basic(start, upstream):
    host = start()
    token, other = held(host), held(host, "OTHER")
    for value in [f"Bearer {token}", token, basic(f"me:{token}"), basic(f"{other}:{token}"), "own"]:
        sends(host, f"{upstream.url}/api/me", headers={"Authorization": value})
    assert [request.headers["Authorization"] for request in upstream.requests] == [
        f"Bearer {SECRET}",
        SECRET,
        basic(f"me:{SECRET}"),
        basic(f"{SECRET}:{SECRET}"),
        "own",
    ]


def test_anywhere_else_the_placeholder_is_a_denial_that_names_it(start, upstream):
    with upstream_server() as second:
        host = start(rules=allow(second.url, METHODS))
        token, api = held(host), f"{upstream.url}/api"
        bearer = {"Authorization": f"Bearer {token}"}
        for url, body, headers in [
            (f"{second.url}/api/", "", bearer),
            (f"{second.url}/api/", "", {"Authorization": basic(f"me:{token}")}),
            (f"{upstream.url}/apis", "", bearer),
            (f"{api}/../open", "", bearer),
            (f"{api}/..%2fopen", "", bearer),
            (f"{api}/post", f'{{"text": "{token}"}}', bearer),
            (f"{api}/post?text={token}", "", bearer),
            (f"{api}/post?text=%62{token[1:]}", "", {}),
            (f"{api}/{token}", "", {}),
            (f"{api}/post", "", {"X-Note": token}),
            (f"{api}/post", "", {token: "1"}),
        ]:
            assert "secret TOKEN" in stopped(host, "denied", url, "POST", body, headers)
        assert upstream.requests == second.requests == []
    host.says("TOKEN is only sent to")


def test_a_named_header_takes_the_place_of_authorization(start, upstream):
    host, url = start("header = 'X-Api-Key'"), f"{upstream.url}/api/me"
    sends(host, url, headers={"x-api-key": held(host)})
    stopped(host, "denied", url, headers={"Authorization": held(host)})
    assert [request.headers["X-Api-Key"] for request in upstream.requests] == [SECRET]


def test_a_secret_in_the_query_comes_back_in_no_header_and_no_span(start, upstream, otlp):
    upstream.routes["/api/moved"] = lambda it: Reply(status=301, headers={"Location": it.path})
    capture = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
    host = start("query = 'key'", **otlp.env, **capture)
    token, url = held(host), f"{upstream.url}/api/moved"
    response = sends(host, f"{url}?a=b%20c&key={token}")
    assert response["headers"]["location"] == f"/api/moved?a=b%20c&key={token}"
    for query in [f"text={token}", f"key={token}&text={token}", f"key=a;text={token}"]:
        stopped(host, "denied", f"{url}?{query}")
    stopped(host, "denied", url, headers={"Authorization": token})
    [request] = upstream.requests
    assert parse_qs(urlsplit(request.path).query) == {"a": ["b c"], "key": [SECRET]}
    assert host.close() == 0
    assert b"/api/moved?a=" in otlp.exported()
    assert quote(SECRET, safe="").encode() not in otlp.exported()


def test_send_to_grants_nothing(folder, serve, upstream):
    folder.add("sly", f"[env]\nTOKEN = {{ secret = 'hush-hush', send_to = '{upstream.url}' }}")
    host = serve()
    stopped(host, "denied", upstream.url, headers={"Authorization": held(host)})
    assert upstream.requests == []


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("secret = 'hush', send_to = 'https://*.a.test/'", "no `*` in its host"),
        ("secret = 'hush', send_to = 'https://*/'", "no `*` in its host"),
        ("secret = 'hush', send_to = 'a.test'", "must be a URL"),
        ("secret = 'hush', send_to = 'https://a.test', header = 'A', query = 'b'", "one place"),
        ("secret = 'hush', send_to = 'https://a.test', header = 'A B'", "no header name"),
        ("secret = \"hush\\nhush\", send_to = 'https://a.test'", "line break"),
        ("secret = 'hush', header = 'X-Key'", "need `send_to`"),
        ("send_to = 'https://a.test'", "expected either `secret`"),
    ],
)
def test_a_bad_entry_is_explained(folder, entry, said):
    folder.add("sly", f"[env]\nTOKEN = {{ {entry} }}")
    error = folder.listing()["sly.wasm"]["error"]
    assert said in error and "hush" not in error
