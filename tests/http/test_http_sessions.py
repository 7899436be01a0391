"""Calls in the session of a client older than 2026-07-28, with and without the host's shortcut."""

import json
import time

import pytest
from http_client import ALICE, Client, callers
from http_fixture import held_call
from support import LEGACY, eventually, text

# A tool that may take over 30 s is left to rmcp.
TIMEOUTS = ["30s", "1h"]


@pytest.fixture(params=TIMEOUTS)
def held(request, folder, serve_http, upstream, otlp):
    """A client whose call is waiting upstream, and another connection of the same session."""
    call = held_call(folder, upstream)
    folder.settings(f'limits.timeout = "{request.param}"')
    host = serve_http(env=otlp.env)
    client, other = Client(host.base).speaking(LEGACY), Client(host.base)
    assert client.names()
    client.send("tools/call", call)
    eventually(lambda: upstream.requests)
    other.headers = client.headers
    return client, other


def call_span(otlp):
    [span] = eventually(lambda: [s for s in otlp.spans() if s["name"].startswith("tools/call")])
    return span["attributes"]


def cancel(client, request_id):
    notice = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
    assert client.http("POST", "/mcp", json.dumps({"jsonrpc": "2.0"} | notice)).status == 202


def test_a_cancelled_call_gets_no_answer(held, otlp):
    client, other = held
    cancel(other, 1)
    assert client.finish().messages == []
    assert call_span(otlp)["error.type"] == "cancelled"


def test_only_its_own_session_and_id_cancel_a_call(held, upstream, otlp):
    client, other = held
    cancel(other, 2)
    stranger = Client(f"http://{client.connection.host}:{client.connection.port}")
    cancel(stranger.speaking(LEGACY), 1)
    upstream.released.set()
    assert "resultType" not in client.finish().result
    attributes = call_span(otlp)
    assert "error.type" not in attributes
    assert attributes["mcp.session.id"] == client.headers["Mcp-Session-Id"]
    assert attributes["mcp.protocol.version"] == LEGACY


def test_ending_the_session_cancels_its_calls(held, otlp):
    assert held[1].http("DELETE", "/mcp").status == 204
    assert call_span(otlp)["error.type"] == "cancelled"


def test_a_call_outlives_its_connection(held, upstream, otlp):
    client, other = held
    client.close()
    assert other.request("ping").result == {}
    upstream.released.set()
    assert "error.type" not in call_span(otlp)


def test_calls_alone_keep_a_session_open(folder, serve_http):
    folder.add("echo")
    folder.settings('http.session_timeout = "3s"')
    client = Client(serve_http().base).speaking(LEGACY)
    for _ in range(20):
        assert text(client.echo().result) == "hi"
        time.sleep(0.2)
    assert client.names() == ["echo"]


def test_a_tool_that_the_caller_may_not_use_looks_like_one_that_is_not_there(folder, serve_http):
    folder.add("echo")
    folder.add("unruly")
    folder.settings(callers(alice='tools = ["echo"]'))
    client = Client(serve_http().base, ALICE).speaking(LEGACY)
    assert client.names() == ["echo"]

    def seen(name):
        answer = client.call(name)
        headers = [it for it in answer.headers.items() if it[0].lower() != "date"]
        return answer.status, headers, answer.body.replace(name.encode(), b"")

    assert seen("unruly_ping") == seen("unruly_pong")
