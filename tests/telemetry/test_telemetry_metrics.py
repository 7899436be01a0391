"""The host's metrics."""

from bisect import bisect

from support import eventually
from support.tracing import counter, having
from support.unruly import limits

DURATION = "mcp.server.operation.duration"


def test_counters_exist_at_zero_from_load(folder, serve, otlp):
    folder.add("echo")
    host = serve(env=otlp.env)
    host.tools()
    host.close()
    for name, label in [
        ("belljar.tool.calls", {"belljar.outcome": "ok"}),
        ("belljar.tool.calls", {"belljar.outcome": "timeout"}),
        ("belljar.tool.denials", {"belljar.capability": "http"}),
        ("belljar.tool.limit_hits", {"belljar.limit": "memory"}),
        ("belljar.tool.repeats", {"belljar.repeat": "cycle"}),
    ]:
        assert counter(otlp, name, label | {"gen_ai.tool.name": "echo"}) == 0
    assert counter(otlp, "belljar.telemetry.dropped", {"belljar.reason": "queue_full"}) == 0
    assert {record["service"] for record in otlp.metrics()} == {"belljar"}


def test_calls_denials_and_limit_hits_are_counted_by_tool(folder, serve, otlp, upstream):
    folder.add("unruly", limits(memory="8MiB"))
    host = serve(env=otlp.env | {"OTEL_TRACES_SAMPLER": "always_off"})
    for _ in range(3):
        host.call("unruly_ping")
        host.call("unruly_gorge")
        host.call("unruly_fetch", {"url": upstream.url})
    host.close()
    for name, tool, label in [
        ("belljar.tool.calls", "ping", {"belljar.outcome": "ok"}),
        ("belljar.tool.calls", "fetch", {"belljar.outcome": "denied"}),
        ("belljar.tool.denials", "fetch", {"belljar.capability": "http"}),
        ("belljar.tool.limit_hits", "gorge", {"belljar.limit": "memory"}),
    ]:
        assert counter(otlp, name, label | {"gen_ai.tool.name": f"unruly_{tool}"}) == 3
    labels = {"gen_ai.tool.name": "unruly_gorge", "error.type": "memory_limit"}
    labels["mcp.method.name"] = "tools/call"
    assert having(otlp.metrics(), name=DURATION, attributes=labels)[-1]["point"].count == 3
    assert counter(otlp, "belljar.memory.usage") == 0


def test_buckets_resolve_the_fastest_calls_and_the_slowest(folder, serve, otlp):
    folder.add("echo")
    host = serve(env=otlp.env)
    host.call("echo", {"text": "hi"})
    host.close()
    bounds = list(having(otlp.metrics(), name=DURATION, unit="s")[-1]["point"].explicit_bounds)
    samples = [20e-6, 60e-6, 300e-6, 3e-3, 0.3, 3, 20, 100]
    assert len({bisect(bounds, seconds) for seconds in samples}) == len(samples)


def test_no_caller_or_tool_can_add_series(folder, serve, otlp):
    folder.add("traced")
    host = serve(env=otlp.env)
    for number in range(20):
        host.reply(host.start_call(f"invented{number}"))
        host.request(f"invented/{number}")
        host.call("traced_fail", {"message": f"invented{number}"})
    host.close()
    assert having(otlp.metrics(), name=DURATION)
    assert "invented" not in str([record["attributes"] for record in otlp.metrics()])


def test_loads_and_failing_components_follow_the_folder(folder, serve, otlp):
    folder.add("echo")
    folder.write("bad.wasm", b"no component")
    host = serve(env=otlp.env | {"OTEL_METRIC_EXPORT_INTERVAL": "100"})
    host.tools()
    failing = "belljar.component.failing"
    eventually(lambda: having(otlp.metrics(), name=failing) and counter(otlp, failing) == 1)
    (folder / "bad.wasm").unlink()
    eventually(lambda: counter(otlp, failing) == 0)
    for stem, outcome in [("echo", "ok"), ("bad", "failed")]:
        labels = {"belljar.component": stem, "belljar.outcome": outcome}
        assert counter(otlp, "belljar.component.loads", labels) == 1
