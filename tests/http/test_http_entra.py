"""Issuers such as Entra ID, whose scopes are asked for under one name and carried under another."""

import json

import pytest
from http_client import Client
from support import belljar
from test_http_oauth import AUDIENCE, ISSUER, METADATA, publish, token

SCOPES = """
[oauth.scopes."ops.read"]
advertise = "api://belljar/ops.read"
roles = ["Ops.Reader"]
tools = ["echo"]

[oauth.scopes."ops.admin"]
advertise = "api://belljar/ops.admin"
"""


@pytest.fixture
def configure(folder, upstream):
    folder.add("echo")
    publish(upstream, "RS256")
    oauth = f'issuer = "{ISSUER}"\naudience = "{AUDIENCE}"\njwks_url = "{upstream.url}/keys"\n'
    return lambda more="": folder.settings(f"[oauth]\n{oauth}{more}\n{SCOPES}")


def test_clients_are_told_the_long_names_and_to_ask_for_the_least(configure, serve_http):
    configure()
    base = serve_http().base
    assert 'scope="api://belljar/ops.read"' in Client(base).echo().headers["WWW-Authenticate"]
    supported = json.loads(Client(base).http("GET", METADATA).body)["scopes_supported"]
    assert supported == ["api://belljar/ops.admin", "api://belljar/ops.read"]


def test_a_role_counts_only_where_a_scope_names_it(configure, serve_http):
    configure()
    base = serve_http().base

    def status(**claims):
        return Client(base, token(scope=None, **claims)).echo().status

    assert [status(scp="ops.read"), status(roles=["Other", "Ops.Reader"])] == [200, 200]
    assert [status(roles=["ops.admin"]), status(scp="Ops.Reader")] == [403, 403]


def test_the_operator_may_choose_what_is_asked_for(configure, serve_http, folder):
    configure('default_scopes = ["ops.write"]')
    assert "`oauth.default_scopes`" in belljar("list", folder).stderr
    configure('default_scopes = ["ops.admin"]')
    challenge = Client(serve_http().base).echo().headers["WWW-Authenticate"]
    assert 'scope="api://belljar/ops.admin"' in challenge
