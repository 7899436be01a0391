"""Acting upstream as the caller: its own secrets, client credentials and token exchange."""

import base64
import itertools
import json
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import jwt
import pytest
from http_client import ALICE, BOB, Client, callers
from support import Reply, error_type, eventually, text, upstream_server
from support.approvals import decide, held
from support.sly import arguments, sends, stopped
from support.unruly import allow
from test_http_oauth import AUDIENCE, ISSUER, publish, token

AS_CALLER = "headers = { Authorization = 'Bearer ${caller.secrets.OPS}', X-For = '${caller.name}' }"
EXCHANGE = "exchange = true, audience = 'ops'"


def call(host, bearer: str, url: str, **more):
    return Client(host.base, bearer).call("sly_send", arguments(url, **more)).result


def bearers(upstream) -> list[str]:
    return [request.headers["Authorization"] for request in upstream.requests]


def form(request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode()))


def oauth(url: str, more: str = "scope = 'a b'") -> str:
    client = "client_id = 'belljar', client_secret = 'hush:hush'"
    return f"oauth = {{ token_url = '{url}/token', {client}, {more} }}"


def issue(tokens, **fields) -> None:
    """Has the server give `issued-1`, `issued-2` and so on."""
    count = itertools.count(1)
    usual = {"token_type": "Bearer", "expires_in": 3600}
    tokens.routes["/token"] = lambda _: Reply(
        json.dumps(usual | {"access_token": f"issued-{next(count)}"} | fields)
    )


@pytest.fixture
def tokens():
    with upstream_server() as server:
        issue(server)
        yield server


@pytest.fixture
def signed_in(folder, tokens):
    """Settings that accept the JWTs of `token`, and let `tokens` exchange them."""
    with upstream_server() as keys:
        publish(keys, "ES256")
        folder.settings(
            f"{callers()}[oauth]\nissuer = '{ISSUER}'\naudience = '{AUDIENCE}'\n"
            f"jwks_url = '{keys.url}/keys'\ntoken_urls = ['{tokens.url}/token']\n"
        )
        yield lambda **claims: token("ES256", **claims)


def test_a_caller_who_lacks_the_secret_is_told_and_gets_no_others(folder, serve_http, upstream):
    folder.settings(callers(alice="secrets = { OPS = 'alices-own' }"))
    folder.add("sly", allow(upstream.url, AS_CALLER) + allow(f"{upstream.url}/open"))
    host = serve_http(env={"OPS": "the-hosts"})
    assert error_type(call(host, ALICE, upstream.url)) is None
    refused = call(host, BOB, upstream.url)
    assert error_type(refused) == "denied" and '"bob" has no secret OPS' in text(refused)
    host.says("Add OPS to the `secrets`")
    assert error_type(call(host, BOB, f"{upstream.url}/open")) is None
    assert "did not sign in" in folder.call("sly_send", arguments(upstream.url)).stderr
    assert bearers(upstream) == ["Bearer alices-own", None]
    assert upstream.requests[0].headers["X-For"] == "alice"


def test_a_callers_secret_follows_its_file(folder, serve_http, upstream, tmp_path):
    folder.settings(callers(alice="secrets = { OPS = '${file:../ops}' }"))
    entry = f"secret = '${{caller.secrets.OPS}}', send_to = '{upstream.url}'"
    folder.add("sly", f"instance = 'per-caller'\n[env]\nOPS = {{ {entry} }}\n{allow(upstream.url)}")
    host = serve_http()
    held = text(Client(host.base, ALICE).call("sly_variable", {"name": "OPS"}).result)

    def sent():
        failed = error_type(call(host, ALICE, upstream.url, headers={"Authorization": held}))
        return failed or bearers(upstream)[-1]

    assert sent() == "denied"
    host.says("cannot read")
    for written, expected in [("first\r\n", "first"), ("a\nB: c", "denied"), ("again", "again")]:
        (tmp_path / "ops").write_text(written)
        eventually(lambda expected=expected: sent() == expected)
    (tmp_path / "ops").unlink()
    eventually(lambda: sent() == "denied")


def test_a_callers_name_cannot_inject_a_header(folder, serve_http, upstream, signed_in):
    folder.add("sly", allow(upstream.url, "headers = { X-For = '${caller.name}' }"))
    host = serve_http()
    for subject in ["ada@example.com", 'é\r\nX-Admin: 1, "root"%0A']:
        assert error_type(call(host, signed_in(sub=subject), upstream.url)) is None
    assert [request.headers["X-For"] for request in upstream.requests] == [
        "oauth:ada@example.com",
        "oauth:%C3%A9%0D%0AX-Admin:%201%2C%20%22root%22%250A",
    ]


def test_an_approval_does_not_outlast_its_scope(folder, serve_http, upstream, signed_in):
    folder.add("sly", allow(upstream.url, "methods = ['POST']", "approve = 'operator'"))
    settings = (folder / "belljar.toml").read_text() + "[oauth.scopes.echo]\n"
    folder.settings(settings)
    host = serve_http()
    ada, post = Client(host.base, signed_in()), arguments(upstream.url, "POST")
    ada.send("tools/call", {"name": "sly_send", "arguments": post})
    write = held(folder)
    folder.settings(f"{settings}read_only = true\ntools = ['sly_send']\n")
    eventually(lambda: Client(host.base, signed_in()).names() == ["sly_send"])
    decide(write["id"], "approve")
    assert error_type(ada.finish().result) == "declined" and upstream.requests == []


def interleave(host, upstream, bearer_of: dict[str, str]) -> None:
    """Has each caller ask for the path that is its name, some again, in a seeded order."""
    turns = list(bearer_of) + list(bearer_of)[::5]
    random.Random(15).shuffle(turns)
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda it: call(host, bearer_of[it], f"{upstream.url}/{it}"), turns)
        assert {error_type(result) for result in results} == {None}
    assert sorted(request.path[1:] for request in upstream.requests) == sorted(turns)


def test_a_thousand_named_callers_each_send_their_own_secret(folder, serve_http, upstream):
    bearer_of = {f"c{n}": f"the-token-of-caller-{n}" for n in range(1000)}
    folder.settings(
        "".join(
            f"[callers.{name}]\ntoken = '{bearer}'\nsecrets = {{ OPS = 'ops-of-{name}' }}\n"
            for name, bearer in bearer_of.items()
        )
    )
    folder.add("sly", allow(upstream.url, AS_CALLER))
    interleave(serve_http(), upstream, bearer_of)
    for request in upstream.requests:
        assert request.headers.get_all("Authorization") == [f"Bearer ops-of-{request.path[1:]}"]
        assert request.headers.get_all("X-For") == [request.path[1:]]


def test_a_thousand_subjects_each_send_their_own_exchanged_token(
    folder, serve_http, upstream, tokens, signed_in
):
    bearer_of = {f"s{n}": signed_in(sub=f"s{n}") for n in range(1000)}
    owner = {bearer: name for name, bearer in bearer_of.items()}
    tokens.routes["/token"] = lambda request: Reply(
        json.dumps({"access_token": f"for-{owner[form(request)['subject_token']]}"})
    )
    folder.add("sly", allow(upstream.url, oauth(tokens.url, EXCHANGE)))
    interleave(serve_http(), upstream, bearer_of)
    assert bearers(upstream) == [f"Bearer for-{it.path[1:]}" for it in upstream.requests]
    assert len(tokens.requests) == 1000


def test_each_presented_token_is_exchanged_even_within_one_session(
    folder, serve_http, upstream, tokens, signed_in
):
    folder.add("sly", allow(upstream.url, oauth(tokens.url, EXCHANGE)))
    first, second = signed_in(jti="1"), signed_in(jti="2")
    client = Client(serve_http().base, first)
    client.initialize()
    for bearer in [first, second, first]:
        client.call("sly_send", arguments(upstream.url), {"Authorization": f"Bearer {bearer}"})
    assert bearers(upstream) == ["Bearer issued-1", "Bearer issued-2", "Bearer issued-1"]
    access_token = "urn:ietf:params:oauth:token-type:access_token"
    assert form(tokens.requests[1]) == {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "subject_token": second,
        "subject_token_type": access_token,
        "requested_token_type": access_token,
        "audience": "ops",
    }


def test_only_a_validated_jwt_is_exchanged_and_only_where_the_settings_say(
    folder, serve_http, upstream, tokens, signed_in
):
    unlisted = allow(f"{upstream.url}/b", oauth(f"{tokens.url}/other", EXCHANGE))
    folder.add("sly", allow(upstream.url, oauth(tokens.url, EXCHANGE)) + unlisted)
    host = serve_http()
    assert "this caller has none" in text(call(host, ALICE, upstream.url))
    assert "may not be exchanged" in text(call(host, signed_in(), f"{upstream.url}/b"))
    host.says("`token_urls`")
    forged = jwt.encode({"iss": ISSUER, "aud": AUDIENCE, "sub": "ada"}, None, "none")
    assert Client(host.base, forged).call("sly_send", arguments(upstream.url)).status == 401
    assert tokens.requests == upstream.requests == []


def test_client_credentials_are_fetched_once_under_concurrency(folder, serve, upstream, tokens):
    answer = tokens.routes["/token"]
    tokens.routes["/token"] = lambda request: tokens.hold(request) and answer(request)
    folder.add("sly", allow(upstream.url, oauth(tokens.url)) + allow(f"{upstream.url}/open"))
    host = serve()
    first = host.start_call("sly_send", arguments(upstream.url))
    eventually(lambda: tokens.requests)
    host.cancel(first)
    dummy = arguments(upstream.url, headers={"Authorization": "dummy"})
    calls = [host.start_call("sly_send", dummy) for _ in range(10)]
    sends(host, f"{upstream.url}/open")
    tokens.released.set()
    assert {error_type(host.result(each)) for each in calls} == {None}
    assert bearers(upstream) == [None] + ["Bearer issued-1"] * 10
    [request] = tokens.requests
    assert form(request) == {"grant_type": "client_credentials", "scope": "a b"}
    assert base64.b64decode(request.headers["Authorization"][6:]) == b"belljar:hush%3Ahush"


def test_a_token_is_renewed_before_it_expires_and_after_a_401(folder, serve, upstream, tokens):
    upstream.routes["/revoked"] = Reply(status=401)
    folder.add("sly", allow(upstream.url, oauth(tokens.url, "client_auth = 'body'")))
    host = serve()
    assert sends(host, f"{upstream.url}/revoked")["status"] == 401
    issue(tokens, access_token="brief", expires_in="2")
    sends(host, upstream.url)
    issue(tokens, access_token="renewed")
    time.sleep(1.5)
    sends(host, upstream.url)
    assert bearers(upstream) == ["Bearer issued-1", "Bearer brief", "Bearer renewed"]
    assert form(tokens.requests[0])["client_secret"] == "hush:hush"
    assert tokens.requests[0].headers["Authorization"] is None


def test_a_bad_token_server_fails_only_its_own_calls_and_leaks_nothing(
    folder, serve, upstream, tokens, otlp
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = allow(f"{upstream.url}/down", oauth(f"http://127.0.0.1:{closed.getsockname()[1]}"))
        folder.add("sly", allow(upstream.url, oauth(tokens.url)) + down)
        host = serve(env=otlp.env)
        assert "refused" in stopped(host, "tool_error", f"{upstream.url}/down")
    for reply, cause in [
        (Reply('{"error": "invalid_client", "error_description": "leak"}', 401), "invalid_client"),
        (Reply('{"error": "leak"}', 400), "400"),
        (Reply("", 307, {"Location": upstream.url}), "307"),
        (Reply("<html>leak"), "not JSON"),
        (Reply('["leak"]'), "access_token"),
        (Reply('{"access_token": "leak\\r\\nX: y"}'), "access_token"),
        (Reply('{"access_token": "leak", "token_type": "DPoP"}'), "not a bearer"),
        (Reply(itertools.repeat(b"leak" * 1000)), "64 KiB"),
        (tokens.hold, "did not answer"),
    ]:
        tokens.routes["/token"] = reply
        said = stopped(host, "tool_error", upstream.url)
        assert cause in said and "token server" in said and "leak" not in said
    assert upstream.requests == []
    issue(tokens, expires_in=-1e300)
    sends(host, upstream.url)
    assert host.close() == 0
    assert "invalid_client" in host.stderr
    for secret in ["leak", "hush", "issued-1"]:
        assert secret not in host.stderr and secret.encode() not in otlp.exported()


SHARED = "instance = 'persistent'\n"
URL = "https://a.test"


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        (SHARED + allow(URL, AS_CALLER), "per-caller"),
        (SHARED + allow(URL, oauth(URL, EXCHANGE)), "per-caller"),
        (f"{SHARED}[env]\nA = {{ secret = '${{caller.name}}', send_to = '{URL}' }}", "per-caller"),
        ("[env]\nA = { secret = '${caller.secrets.A}' }", "works only in"),
        ("[env]\nA = '${caller.name}'", "works only in"),
        (allow(URL + "/${caller.name}"), "works only in"),
        (allow(URL, "headers = { A = '${caller.secrets.A:-shared}' }"), "no default"),
        (allow(URL, "headers = { A = '${caller.token}' }"), "expected ${caller.name}"),
        (allow(URL, "headers = { A = '${file:${caller.name}}' }"), "cannot depend"),
        (allow(URL, oauth(URL, "exchange = true")), "needs an `audience`"),
        (allow(URL, oauth("http://a.test")), "https"),
        (allow(URL, oauth(URL), AS_CALLER), "sets Authorization"),
        (allow("https://*", oauth(URL)), "any host"),
    ],
)
def test_a_bad_manifest_is_explained(folder, manifest, said):
    folder.add("sly", manifest)
    assert said in folder.listing()["sly.wasm"]["error"]
