"""OAuth resource-server mode, against a mock key server and tokens signed by PyJWT."""

import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from http_client import ALICE, Client, callers
from support import ERAS, LEGACY, Reply, belljar, error_type, eventually, text

ISSUER = "https://login.example.com"
AUDIENCE = "https://mcp.example.com/mcp"
METADATA = "/.well-known/oauth-protected-resource"
SHARED_SECRET = b"a secret that the key server publishes by mistake"
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
SCOPES = """
[oauth.scopes.echo]
tools = ["echo"]
[oauth.scopes.ping]
tools = ["unruly_ping"]
rate = "1/h"
"""


def token(algorithm="RS256", key=None, kid=None, **claims) -> str:
    """A claim set to `None` is left out. Each key's id is the name of its algorithm."""
    usual = {"iss": ISSUER, "aud": AUDIENCE, "sub": "ada", "scope": "openid echo"}
    claims = usual | {"exp": int(time.time()) + 3600} | claims
    claims = {name: value for name, value in claims.items() if value is not None}
    key = key or KEYS.get(algorithm)
    signer = key and jwt.Key.load(key, algorithm)
    return jwt.encode(claims, signer, algorithm, {"kid": kid or algorithm})


def publish(key_server, *algorithms: str) -> None:
    def jwk(algorithm, key):
        return jwt.get_algorithm_by_name(algorithm).to_jwk(key, as_dict=True) | {"kid": algorithm}

    keys = [jwk(algorithm, KEYS[algorithm].public_key()) for algorithm in algorithms]
    useless = [{"kty": "from the future"}, jwk("HS256", SHARED_SECRET)]
    key_server.routes["/keys"] = Reply(json.dumps({"keys": useless + keys}))


@pytest.fixture
def start(folder, serve_http, upstream):
    folder.add("echo")
    publish(upstream, "RS256")
    oauth = f'issuer = "{ISSUER}"\naudience = "{AUDIENCE}"\njwks_url = "{upstream.url}/keys"\n'

    def serve(more=SCOPES, **options):
        folder.settings(f"{callers()}[oauth]\n{oauth}{more}")
        return serve_http(**options)

    return serve


def status(host, bearer: str) -> int:
    return Client(host.base, bearer).echo().status


def test_a_challenge_leads_to_the_metadata(start):
    client = Client(start().base)
    refused = client.echo()
    assert refused.status == 401
    challenge = refused.headers["WWW-Authenticate"]
    assert f'resource_metadata="https://mcp.example.com{METADATA}/mcp"' in challenge
    assert 'scope="echo ping"' in challenge and "error" not in challenge
    for path in [METADATA, f"{METADATA}/mcp"]:
        assert json.loads(client.http("GET", path).body) == {
            "resource": AUDIENCE,
            "authorization_servers": [ISSUER],
            "bearer_methods_supported": ["header"],
            "scopes_supported": ["echo", "ping"],
        }


def test_good_tokens_get_in_and_name_their_subject(start, upstream, otlp):
    publish(upstream, *KEYS)
    host = start(env=otlp.env)
    good = [
        *map(token, KEYS),
        token(aud=["another", AUDIENCE]),
        token(scope=None, scp=["echo"]),
        token(sub=None, client_id="robot"),
    ]
    assert [status(host, bearer) for bearer in [*good, ALICE]] == [200] * 7
    assert host.terminate() == 0
    named = {span["attributes"].get("enduser.id") for span in otlp.spans()}
    assert named - {None} == {"oauth:ada", "oauth:robot", "alice"}
    assert not any(bearer.rpartition(".")[2].encode() in otlp.exported() for bearer in good)


def test_bad_tokens_get_401_and_the_reason(start):
    host, now = start(), int(time.time())
    for bearer, reason in [
        (token(exp=now - 5), "expired"),
        (token(exp=now - 3600), "expired"),
        (token(nbf=now + 3600), "not valid yet"),
        (token(aud="https://other.example.com/mcp"), "another audience"),
        (token(iss="https://other.example.com"), "another issuer"),
        *((token(**{claim: None}), "lacks") for claim in ["exp", "iss", "aud"]),
        (token(sub=None), "neither sub"),
        (token("none", kid="RS256"), "not a signed JWT"),
        (token().rpartition(".")[0] + ".", "signature"),
        (token(key=rsa.generate_private_key(65537, 2048)), "signature"),
        (token("HS256", SHARED_SECRET), "public-key"),
        (token("ES256", kid="RS256"), "known keys"),
        ("not-a-token-at-all", "not a signed JWT"),
    ]:
        refused = Client(host.base, bearer).echo()
        assert refused.status == 401, reason
        assert 'error="invalid_token"' in refused.headers["WWW-Authenticate"]
        assert reason in refused.headers["WWW-Authenticate"]


def test_a_token_that_was_accepted_still_expires(start):
    host = start()
    assert status(host, token()) == 200
    brief = token(exp=int(time.time()) + 5)
    assert status(host, brief) == 200
    eventually(lambda: status(host, brief) == 401)


def test_scopes_grant_tools_and_a_rate_per_subject(start, folder):
    folder.add("unruly")
    host = start()
    assert Client(host.base, token()).names() == ["echo"]
    assert Client(host.base, token(scope="ping echo")).names() == ["echo", "unruly_ping"]
    assert Client(host.base, token()).call("unruly_ping").error["code"] == -32602

    refused = Client(host.base, token(scope="openid echoes")).echo()
    assert refused.status == 403
    assert 'error="insufficient_scope"' in refused.headers["WWW-Authenticate"]
    assert 'scope="echo ping"' in refused.headers["WWW-Authenticate"]

    def ping(**claims):
        return error_type(Client(host.base, token(**claims)).call("unruly_ping").result)

    assert [ping(scope="ping", jti=serial) for serial in "12"] == [None, "rate_limited"]
    assert ping(scope="ping", sub="grace") is None
    assert [ping(scope="ping echo") for _ in range(2)] == [None, None]


def test_with_no_scopes_listed_any_valid_token_serves(start):
    assert status(start(""), token(scope=None)) == 200


def test_a_session_follows_its_subject_to_a_new_token(start):
    client = Client(start().base, token(sub="alice")).speaking(LEGACY)
    renewed = token(sub="alice", jti="renewed")
    assert text(client.echo(headers={"Authorization": f"Bearer {renewed}"}).result) == "hi"
    for other in [token(sub="grace"), ALICE]:
        assert client.echo(headers={"Authorization": f"Bearer {other}"}).status == 404


def test_keys_are_cached_until_a_new_one_appears(start, upstream):
    host, old = start(), token()
    assert status(host, old) == 200
    assert [status(host, token(jti=str(serial))) for serial in range(20)] == [200] * 20
    assert len(upstream.requests) <= 2

    publish(upstream, "ES256")
    assert status(host, token("ES256")) == 200
    assert status(host, old) == 401


def test_a_withdrawn_key_stops_serving_unasked(start, upstream):
    host, old = start(f'jwks_refresh = "1s"\n{SCOPES}'), token()
    assert status(host, old) == 200
    publish(upstream, "ES256")
    eventually(lambda: status(host, old) == 401)


@pytest.mark.parametrize("outage", ["error", "nonsense", "silence"])
def test_while_the_key_server_is_down_known_keys_serve(start, upstream, outage):
    host = start()
    assert status(host, token()) == 200
    replies = {"error": Reply(status=500), "nonsense": Reply("<html>"), "silence": upstream.hold}
    upstream.routes["/keys"] = replies[outage]
    assert status(host, token("ES256")) == 401
    assert status(host, token(jti="new")) == 200
    host.says("oauth.jwks_url")

    publish(upstream, "ES256")
    assert status(host, token("ES256")) == 200


def test_keys_must_come_over_https(folder):
    urls = f'issuer = "{ISSUER}"\naudience = "{AUDIENCE}"\njwks_url = "http://keys.invalid/"'
    folder.settings(f"[oauth]\n{urls}")
    refused = belljar("serve", folder.path, "--http", "0")
    assert refused.returncode != 0
    assert "`oauth.jwks_url` must be an https URL" in refused.stderr


@pytest.mark.parametrize("era", ERAS)
def test_a_stream_ends_when_its_token_expires(start, era):
    host = start()
    client = Client(host.base, token()).speaking(era)
    brief = token(exp=int(time.time()) + 5)
    client.headers["Authorization"] = f"Bearer {brief}"
    stream = client.listen()
    assert stream.status == 200
    stream.read()
    assert status(host, brief) == 401

    client.headers["Authorization"] = f"Bearer {token()}"
    assert text(client.echo().result) == "hi"


def test_a_token_is_read_only_unless_one_of_its_scopes_may_write(folder, start, upstream):
    folder.add("unruly", f'[[http]]\nallow = "{upstream.url}/api"\nmethods = ["GET", "POST"]')
    host = start("[oauth.scopes.read]\nread_only = true\n[oauth.scopes.write]")

    def outcome(scope, method):
        arguments = {"url": f"{upstream.url}/api", "method": method}
        return error_type(
            Client(host.base, token(scope=scope)).call("unruly_fetch", arguments).result
        )

    tried = [("read", "GET"), ("read", "POST"), ("read write", "POST")]
    assert [outcome(*each) for each in tried] == [None, "read_only", None]
