"""Content stays out of telemetry unless it is asked for, and secrets always do."""

import json

import pytest
from support import LEGACY, Reply, eventually
from support.tracing import calls, event, having, only
from support.unruly import allow

MARKER = "zq-marker-7731"
CAPTURE = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
SECRET = f"[env]\nKEY = {{ secret = '{MARKER}' }}\n"


def spread_the_marker(host, upstream):
    """Puts the marker everywhere that content can be."""
    upstream.routes[f"/api/{MARKER}"] = Reply(MARKER, 500, {"X-Echo": MARKER})
    url = f"{upstream.url}/api/{MARKER}?key={MARKER}"
    for tool, arguments in [
        ("echo", {"text": MARKER}),
        ("echo", {MARKER: [MARKER]}),
        ("unruly_fail", {"message": MARKER}),
        ("unruly_complain", {"message": MARKER}),
        ("unruly_panic", {"message": MARKER}),
        ("unruly_fetch", {"url": url, "headers": [["x-own", MARKER]]}),
        ("unruly_fetch", {"url": f"{upstream.url}/{MARKER}?{MARKER}"}),
        ("unruly_fetch", {"url": f"{upstream.url}/api/", "method": MARKER}),
        ("traced_bridged", {"text": MARKER}),
        ("traced_fail", {"message": MARKER}),
        ("traced_panic", {"message": MARKER}),
    ]:
        host.call(tool, arguments, {"baggage": f"user={MARKER}"})


def test_a_marker_appears_nowhere_by_default(folder, serve, otlp, upstream):
    folder.add("echo")
    folder.add("traced")
    folder.add("unruly", allow(f"{upstream.url}/api/"))
    folder.add("unruly", SECRET, "keeper")
    host = serve(era=LEGACY, env=otlp.env)
    spread_the_marker(host, upstream)
    host.call("keeper_print_variable", {"name": "KEY"})
    host.reply(host.start_call(MARKER))
    host.request("resources/read", {"uri": f"file:///{MARKER}"})
    host.request("prompts/get", {"name": MARKER})
    host.request(MARKER)
    host.close()
    assert len(calls(otlp)) == 13
    only(otlp.logs(), body="KEY is [redacted]")
    assert MARKER.encode() not in otlp.exported()


def test_a_secret_appears_nowhere_even_with_capture(folder, serve, otlp, upstream):
    folder.add("echo", SECRET)
    folder.add("traced", SECRET)
    folder.add("otel", SECRET)
    rule = allow(f"{upstream.url}/api/", "headers = { Authorization = 'Bearer ${TOKEN}' }")
    folder.add("unruly", rule)
    host = serve(env=otlp.env | CAPTURE | {"TOKEN": MARKER})
    spread_the_marker(host, upstream)
    host.call("otel_label", {"keys": [MARKER], "value": MARKER})
    host.call("otel_log_warning", {"message": MARKER})
    host.call("unruly_print", {"text": "x" * 4090 + MARKER})
    host.close()
    assert "[redacted]" in calls(otlp)[0]["attributes"]["gen_ai.tool.call.arguments"]
    assert MARKER[:6].encode() not in otlp.exported()


@pytest.mark.parametrize(("variables", "settings"), [(CAPTURE, ""), ({}, "capture = true")])
def test_capture_exports_content_clipped(folder, serve, otlp, upstream, variables, settings):
    folder.settings(f"[telemetry]\n{settings}")
    folder.add("echo")
    folder.add("unruly", allow(upstream.url))
    host = serve(env=otlp.env | variables)
    host.call("echo", {"text": f"{MARKER} ghp_{'a1' * 18} {'é' * 5000}"})
    host.call("unruly_fail", {"message": MARKER})
    host.call("unruly_fetch", {"url": f"{upstream.url}/a?b=c"})
    host.close()
    echoed, failed, _ = calls(otlp)
    for part in ["arguments", "result"]:
        captured = echoed["attributes"][f"gen_ai.tool.call.{part}"]
        assert f"{MARKER} [redacted] é" in captured
        assert 800 < len(captured) <= 1000
    assert json.loads(echoed["attributes"]["gen_ai.tool.call.arguments"])["text"].endswith("é…")
    assert MARKER in event(failed, "exception")["exception.message"]
    assert only(otlp.spans(), name="GET")["attributes"]["url.full"] == f"{upstream.url}/a?b=c"


def test_capturing_errors_needs_no_restart_and_exports_nothing_else(folder, serve, otlp):
    folder.add("unruly")
    host = serve(env=otlp.env)
    host.call("unruly_fail", {"message": MARKER})
    folder.write("unruly.toml", 'capture = "errors"\nprefix = "reloaded"')
    eventually(lambda: "reloaded_fail" in host.tools())
    host.call("reloaded_fail", {"message": MARKER})
    host.close()
    before, after = calls(otlp)
    assert "exception.message" not in event(before, "exception")
    assert MARKER in event(after, "exception")["exception.message"]
    assert MARKER not in str(after["attributes"])


def test_an_exempt_tool_exports_no_content_lines_or_attributes(folder, serve, otlp, upstream):
    folder.settings("[telemetry]\ncapture = true")
    for name in ["echo", "traced", "otel"]:
        folder.add(name, "capture = false")
    folder.add("unruly", "capture = false\n" + allow(f"{upstream.url}/api/"))
    host = serve(env=otlp.env)
    spread_the_marker(host, upstream)
    host.call("unruly_print", {"text": MARKER})
    host.call("otel_label", {"keys": ["own"], "value": MARKER})
    host.close()
    assert having(otlp.spans(), name="labelled", attributes={})
    assert MARKER.encode() not in otlp.exported()


def test_a_tool_that_prints_to_stderr_on_purpose_is_exported(folder, serve, otlp):
    folder.add("unruly")
    host = serve(env=otlp.env)
    host.call("unruly_print", {"text": "first\r\nsecond", "stderr": True})
    host.close()
    logs = having(otlp.logs(), attributes={"log.iostream": "stderr"})
    assert [log["body"] for log in logs] == ["first", "second"]
