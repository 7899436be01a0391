"""Addresses, probes, the shape of replies, trace context and stopping."""

import re

import pytest
from http_client import ALICE, Client, callers, connect, ready
from http_fixture import add_conformance, held_call
from support import BELLJAR, ERAS, LEGACY, Process, belljar, error_type, eventually, text

HEADER_TRACE, HEADER_SPAN = "a" * 32, "a" * 16
META_TRACE, META_SPAN = "b" * 32, "b" * 16


def port_is_closed(host) -> bool:
    try:
        connect(host).close()
    except ConnectionError:
        return True
    return False


def test_a_bare_port_binds_loopback(folder):
    with Process([BELLJAR, "serve", folder.path, "--http", "0"]) as host:
        assert re.search(r"http://127\.0\.0\.1:[1-9]\d*/mcp", host.says("/mcp"))


def test_a_public_address_needs_authentication_or_a_plain_flag(folder):
    refused = belljar("serve", folder.path, "--http", "0.0.0.0:0")
    assert refused.returncode != 0
    assert "--allow-anyone-without-authentication" in refused.stderr

    command = [BELLJAR, "serve", folder.path, "--http", "0.0.0.0:0"]
    with Process([*command, "--allow-anyone-without-authentication"]) as host:
        host.says("http://0.0.0.0:", "anyone who can reach")
    folder.settings(callers())
    with Process(command) as host:
        assert "anyone" not in host.says("http://0.0.0.0:")


def test_a_bad_or_busy_address_says_what_to_do(folder, serve_http):
    busy = serve_http().base.removeprefix("http://")
    for address, advice in [("70000", "HOST:PORT"), (busy, "another address")]:
        refused = belljar("serve", folder.path, "--http", address)
        assert refused.returncode != 0
        assert advice in refused.stderr


def test_probes_are_open_and_metrics_need_a_token_until_made_public(folder, serve_http):
    folder.add("echo")
    folder.settings(callers())
    host = ready(serve_http())
    stranger, alice = Client(host.base), Client(host.base, ALICE)
    assert alice.names() == ["echo"]
    assert stranger.http("GET", "/healthz", headers={"Host": "pod.example"}).status == 200
    assert stranger.http("GET", "/metrics").status == 401
    assert stranger.http("GET", "/").status == 404

    assert text(alice.echo().result) == "hi"
    metrics = alice.http("GET", "/metrics").body.decode()
    assert re.search(r'^belljar_tool_calls_total\{.*"ok".*\} 1$', metrics, re.MULTILINE)

    folder.settings(callers() + "[http]\npublic_metrics = true")
    eventually(lambda: stranger.http("GET", "/metrics").status == 200)


@pytest.mark.parametrize("era", ERAS)
def test_a_reply_is_a_stream_only_when_it_has_several_messages(folder, serve_http, era):
    folder.add("echo")
    add_conformance(folder)
    client = Client(serve_http().base).speaking(era)
    words = "two\nlines " * 100_000
    plain = client.echo(words)
    assert plain.headers["Content-Type"] == "application/json"
    assert text(plain.result) == words

    streamed = client.call("test_tool_with_progress", _meta={"progressToken": 7})
    assert [message["params"]["progress"] for message in streamed.messages[:-1]] == [0, 50, 100]
    assert error_type(streamed.result) is None


@pytest.mark.parametrize("era", ERAS)
def test_null_arguments_are_no_arguments(folder, serve_http, era):
    folder.add("unruly")
    client = Client(serve_http().base).speaking(era)
    answer = client.request("tools/call", {"name": "unruly_ping", "arguments": None})
    assert text(answer.result) == "pong"


def test_how_headers_are_spelled_does_not_change_the_answer(folder, serve_http):
    """The usual spelling takes a shortcut past rmcp's service loop."""
    folder.add("echo")
    client = Client(ready(serve_http()).base)
    traced = {"traceparent": f"00-{HEADER_TRACE}-{HEADER_SPAN}-01"}
    unusual = traced | {"Accept": "text/event-stream, application/json"}
    for arguments in [{"text": "hi"}, {"text": 1}]:
        usual = client.call("echo", arguments, traced)
        assert usual.result == client.call("echo", arguments, unusual).result


def test_meta_is_the_parent_and_the_header_a_link_or_else_the_parent(folder, serve_http, otlp):
    folder.add("echo")
    host = serve_http(env=otlp.env)
    header = {"traceparent": f"00-{HEADER_TRACE}-{HEADER_SPAN}-01"}
    Client(host.base).echo("one", header)
    Client(host.base).echo("two", header, _meta={"traceparent": f"00-{META_TRACE}-{META_SPAN}-01"})
    assert host.terminate() == 0

    spans = {span["trace_id"]: span for span in otlp.spans() if span["name"] == "tools/call echo"}
    assert spans[HEADER_TRACE]["parent_span_id"] == HEADER_SPAN
    assert spans[HEADER_TRACE]["links"] == []
    assert spans[META_TRACE]["parent_span_id"] == META_SPAN
    assert spans[META_TRACE]["links"] == [{"trace_id": HEADER_TRACE, "span_id": HEADER_SPAN}]
    assert spans[META_TRACE]["attributes"]["network.transport"] == "tcp"


def test_hanging_up_cancels_a_modern_call(folder, serve_http, upstream, otlp):
    call = held_call(folder, upstream)
    client = Client(serve_http(env=otlp.env).base)
    client.send("tools/call", call)
    eventually(lambda: upstream.requests)
    client.close()
    [span] = eventually(lambda: [s for s in otlp.spans() if s["name"].startswith("tools/call")])
    assert span["attributes"]["error.type"] == "cancelled"


@pytest.mark.parametrize("era", ERAS)
def test_sigterm_finishes_running_calls_then_flushes(folder, serve_http, upstream, otlp, era):
    call = held_call(folder, upstream)
    host = serve_http(env=otlp.env)
    client = Client(host.base).speaking(era)
    client.send("tools/call", call)
    eventually(lambda: upstream.requests)

    host.process.terminate()
    eventually(lambda: port_is_closed(host))
    upstream.released.set()

    answer = client.finish()
    assert error_type(answer.result) is None
    assert answer.headers["Connection"] == "close"
    assert host.wait() == 0
    assert "tools/call unruly_drain" in [span["name"] for span in otlp.spans()]


def test_streams_and_idle_connections_do_not_hold_up_a_stop(folder, serve_http):
    folder.add("echo")
    folder.settings('[http]\ndrain_timeout = "1h"\nidle_timeout = "1h"')
    host = serve_http()
    old, new = Client(host.base).speaking(LEGACY), Client(host.base)
    old.begin("GET", "/mcp")
    new.send("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
    streams = [client.connection.getresponse() for client in (old, new)]
    assert [stream.headers["Content-Type"] for stream in streams] == ["text/event-stream"] * 2
    with connect(host):
        assert host.terminate() == 0


def test_a_call_that_outlasts_the_drain_is_cancelled(folder, serve_http, upstream, otlp):
    call = held_call(folder, upstream)
    folder.settings('[http]\ndrain_timeout = "100ms"')
    host = serve_http(env=otlp.env)
    client = Client(host.base)
    client.send("tools/call", call)
    eventually(lambda: upstream.requests)
    assert host.terminate() == 0
    assert "http.drain_timeout" in host.stderr
    assert "cancelled" in [span["attributes"].get("error.type") for span in otlp.spans()]
