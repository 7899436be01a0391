"""Clients that keep to the specification only loosely."""

import json
import time

import pytest
from http_client import Client
from support import BELLJAR, ERAS, LEGACY, eventually, run, text
from support.protocol import CLIENT

INCOMPLETE = {"protocolVersion": LEGACY, "clientInfo": CLIENT}


@pytest.fixture
def host(folder, serve_http):
    folder.add("echo")
    folder.add("conformance", 'prefix = ""')
    return serve_http()


@pytest.mark.parametrize("era", ERAS)
def test_any_accept_header_that_takes_json_is_served(host, era):
    for accept in ["*/*", None, "application/json", "Application/*;q=0.9, text/html"]:
        client = Client(host.base)
        client.headers["Accept"] = accept
        assert text(client.speaking(era).echo().result) == "hi", accept
    assert client.echo(headers={"Accept": "application/json;q=0, text/html"}).status == 406


@pytest.mark.parametrize("era", ERAS)
def test_a_client_that_takes_only_json_gets_no_stream(host, era):
    client, progress = Client(host.base).speaking(era), {"progressToken": 7}
    answer = client.call("test_tool_with_progress", {}, {"Accept": "*/*"}, _meta=progress)
    assert len(answer.messages) == 4
    json_only = {"Accept": "application/json"}
    answer = client.call("test_tool_with_progress", {}, json_only, _meta=progress)
    assert answer.headers["Content-Type"] == "application/json"
    assert text(answer.result) == "Reported progress three times."


def test_a_trailing_slash_is_the_same_endpoint(host):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert Client(host.base).speaking(LEGACY).http("POST", "/mcp/", ping).result == {}


def test_a_session_that_is_gone_gets_the_sdks_error(folder, serve_http):
    folder.settings('http.session_timeout = "2s"')
    host = serve_http()

    def refusal(client):
        answer = client.request("ping")
        return answer.status, answer.error["code"]

    expired = Client(host.base).speaking(LEGACY)
    metrics = Client(host.base)
    eventually(
        lambda: time.sleep(0.2) or b"sessions 0" in metrics.http("GET", "/metrics").body, seconds=30
    )
    deleted = Client(host.base).speaking(LEGACY)
    assert deleted.http("DELETE", "/mcp").status == 204
    unknown = Client(host.base)
    unknown.headers |= {"MCP-Protocol-Version": LEGACY, "Mcp-Session-Id": "made-up"}
    assert {refusal(client) for client in [expired, deleted, unknown]} == {(404, -32001)}


def test_an_incomplete_initialize_is_told_what_it_lacks(host, folder):
    client = Client(host.base)
    client.headers["MCP-Protocol-Version"] = None
    over_http = client.request("initialize", INCOMPLETE).error
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}) + "\n"
        for params in [INCOMPLETE, INCOMPLETE | {"capabilities": {}}]
    )
    refused, mended = map(
        json.loads, run(BELLJAR, "serve", folder, input=lines).stdout.splitlines()
    )
    for error in [over_http, refused["error"]]:
        assert error["code"] == -32602 and "missing field `capabilities`" in error["message"]
    assert mended["result"]["protocolVersion"] == LEGACY
