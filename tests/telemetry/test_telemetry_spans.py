"""The spans and logs of a call, from tools that do nothing for it and from tools that do."""

import hashlib

import pytest
from support import ERAS, Reply, error_type, eventually, wat
from support.tracing import IN_TRACE, PARENT, TRACE, calls, event, having, only
from support.unruly import allow, limits


@pytest.mark.parametrize("era", ERAS)
def test_the_server_span_is_the_tools_and_describes_the_call(folder, serve, otlp, era):
    digest = hashlib.sha256(folder.add("echo").read_bytes()).hexdigest()
    host = serve(era=era, env=otlp.env | {"OTEL_SERVICE_NAME": "ops"})
    id = host.start_call("echo", {"text": "x" * 1000}, IN_TRACE)
    host.result(id)
    host.close()

    span = only(otlp.spans(), name="tools/call echo", kind="SERVER", service="echo")
    assert (span["trace_id"], span["parent_span_id"], span["status"]) == (TRACE, PARENT, "UNSET")
    assert span["resource"]["service.namespace"] == "ops"
    assert span["resource"]["service.version"] == f"sha256:{digest}"
    assert span["resource"]["service.instance.id"]
    attributes = span["attributes"]
    assert attributes.items() >= {
        ("mcp.method.name", "tools/call"),
        ("mcp.protocol.version", era),
        ("jsonrpc.request.id", str(id)),
        ("network.transport", "pipe"),
        ("gen_ai.operation.name", "execute_tool"),
        ("gen_ai.tool.name", "echo"),
    }
    assert 1000 <= attributes["belljar.input.size"] < 1100
    assert 1000 <= attributes["belljar.output.size"] < 1100
    assert 65536 <= attributes["belljar.memory.peak"] < 8 << 20
    phases = [attributes[f"belljar.{it}.duration"] for it in ["queue", "instantiate", "run"]]
    assert 0 < sum(phases) <= (span["end"] - span["start"]) / 1e9 + 1e-3


def test_a_plain_component_that_fetches_and_prints_is_seen_through(folder, serve, otlp, upstream):
    folder.add("unruly", 'service_name = "fetcher"\n' + allow(f"{upstream.url}/api/"))
    host = serve(env=otlp.env)
    host.call("unruly_shrug", {"url": f"{upstream.url}/api/orders/7?page=2"}, IN_TRACE)
    host.close()

    [server] = calls(otlp)
    client = only(otlp.spans(), name="GET", kind="CLIENT", service="fetcher", trace_id=TRACE)
    assert client["parent_span_id"] == server["span_id"]
    assert client["attributes"].items() >= {
        ("http.request.method", "GET"),
        ("http.response.status_code", 200),
        ("server.address", "127.0.0.1"),
        ("server.port", upstream.port),
        ("url.full", f"{upstream.url}/api/"),
    }
    assert client["attributes"]["peer.service"]
    assert upstream.requests[0].headers["traceparent"] == f"00-{TRACE}-{client['span_id']}-01"
    log = only(otlp.logs(), service="fetcher", trace_id=TRACE, span_id=server["span_id"])
    assert (log["body"], log["attributes"]) == ("fetched: true", {"log.iostream": "stdout"})


def test_a_failed_or_unfinished_request_marks_its_client_span(folder, serve, otlp, upstream):
    upstream.routes |= {"/broken": Reply(status=503), "/silent": upstream.hold}
    folder.add("unruly", limits(timeout="1s") + allow(upstream.url))
    host = serve(env=otlp.env)
    for path in upstream.routes:
        host.call("unruly_fetch", {"url": upstream.url + path})
    host.close()
    broken, silent = sorted(having(otlp.spans(), name="GET"), key=lambda span: span["start"])
    assert (broken["status"], broken["attributes"]["error.type"]) == ("ERROR", "503")
    assert silent["attributes"]["belljar.span.unfinished"] is True


def test_every_request_gets_a_span(folder, serve, otlp):
    host = serve(env=otlp.env)
    host.request("tools/list", meta=IN_TRACE)
    host.request("server/discover")
    host.reply(host.start_call("no_such_tool"))
    host.close()
    spans = having(otlp.spans(), service="belljar", kind="SERVER")
    assert only(spans, name="tools/list")["parent_span_id"] == PARENT
    assert only(spans, name="server/discover")["parent_span_id"] == ""
    assert only(spans, name="tools/call")["attributes"]["rpc.status_code"] == "-32602"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected", "exception", "limit"),
    [
        ("unruly_fail", {"message": "NotAKind"}, "tool_error", "tool_error", None),
        ("unruly_complain", {"message": "slow"}, "tool_error", "upstream-timeout", None),
        ("traced_fail", {"message": "slow"}, "tool_error", "UpstreamTimeout", None),
        ("unruly_ping", {"extra": 1}, "invalid_arguments", "invalid_arguments", None),
        ("unruly_recurse", {}, "trap", "trap", None),
        ("unruly_handles", {"count": 5000}, "trap", "trap", "handles"),
        ("unruly_spin", {}, "timeout", "timeout", "timeout"),
        ("unruly_gorge", {}, "memory_limit", "memory_limit", "memory"),
        ("unruly_output", {"bytes": 5000}, "output_limit", "output_limit", "output"),
    ],
)
def test_errors_are_errors(folder, serve, otlp, tool, arguments, expected, exception, limit):
    timeout = "300ms" if expected == "timeout" else "1m"
    folder.add(tool.partition("_")[0], limits(timeout=timeout, memory="8MiB", output="1KiB"))
    host = serve(env=otlp.env)
    result = host.call(tool, arguments)
    host.close()
    [span] = calls(otlp)
    assert error_type(result) == span["attributes"]["error.type"] == expected
    assert (span["status"], span["trace_id"]) == ("ERROR", result["_meta"]["belljar/traceId"])
    assert event(span, "exception") == {"exception.type": exception}
    hits = [hit["attributes"] for hit in having(span["events"], name="belljar.limit")]
    assert hits == ([{"belljar.limit": limit}] if limit else [])


def test_denials_and_limits_are_events_even_if_the_call_succeeds(folder, serve, otlp, upstream):
    folder.add("unruly", limits(memory="8MiB"))
    host = serve(env=otlp.env)
    host.call("unruly_shrug", {"url": upstream.url})
    host.call("unruly_probe_memory")
    host.call("unruly_print", {"text": "x" * 1000, "times": 2000})
    host.close()
    denied, probed, printed = calls(otlp)
    assert {denied["status"], probed["status"], printed["status"]} == {"UNSET"}
    assert event(denied, "belljar.denial") == {"belljar.capability": "http"}
    assert event(probed, "belljar.limit") == {"belljar.limit": "memory"}
    assert event(printed, "belljar.limit") == {"belljar.limit": "print"}


def test_a_cancelled_call_ends_its_spans(folder, serve, otlp, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.add("unruly", allow(upstream.url))
    host = serve(env=otlp.env)
    held = host.start_call("unruly_fetch", {"url": f"{upstream.url}/held"})
    eventually(lambda: upstream.requests)
    host.cancel(held)
    [span] = eventually(lambda: calls(otlp))
    assert span["attributes"]["error.type"] == "cancelled"
    eventually(lambda: having(otlp.spans(), name="GET", parent_span_id=span["span_id"]))


def test_a_tools_spans_nest_and_carry_what_it_set(folder, serve, otlp):
    folder.add("traced")
    host = serve(env=otlp.env)
    context = host.call("traced_nested", meta=IN_TRACE)["structuredContent"]
    host.close()

    [server] = calls(otlp)
    assert context == {"trace_id": TRACE, "span_id": server["span_id"]}
    spans = having(otlp.spans(), service="traced", trace_id=TRACE)
    outer = only(spans, name="outer", parent_span_id=server["span_id"], status="OK")
    inner = only(spans, name="inner", parent_span_id=outer["span_id"], kind="CLIENT")
    only(spans, name="sibling", parent_span_id=outer["span_id"], kind="PRODUCER")
    assert outer["attributes"] == {
        "text": "plain",
        "integer": 42,
        "real": 0.5,
        "boolean": True,
        "texts": ["a", "b"],
        "integers": [1, 2],
        "reals": [0.25, 0.75],
        "booleans": [True, False],
        "tool.service.name": "impostor",
    }
    assert server["start"] <= outer["start"] <= inner["start"] <= outer["end"] <= server["end"]
    assert (inner["status"], inner["status_message"], server["status"]) == ("ERROR", "", "UNSET")
    assert event(inner, "cache.miss") == {"attempt": 1}
    assert [link["span_id"] for link in inner["links"]] == ["b7ad6b7169203331"]
    log = only(otlp.logs(), body="inside inner", span_id=inner["span_id"], severity_number=13)
    assert log["attributes"] == {"rows": 3}


def test_spans_of_the_tracing_crate_appear_without_their_text(folder, serve, otlp):
    folder.add("traced")
    host = serve(env=otlp.env)
    host.call("traced_bridged", {"text": "private"})
    host.close()
    span = only(otlp.spans(), name="measure", parent_span_id=calls(otlp)[0]["span_id"])
    assert span["attributes"]["attempt"] == 7
    assert "text" not in span["attributes"]
    assert only(otlp.logs(), span_id=span["span_id"])["attributes"]["characters"] == 7


@pytest.mark.parametrize(
    ("tool", "arguments", "stuck"), [("stuck", {}, "spin"), ("panic", {"message": "no"}, "doomed")]
)
def test_spans_left_open_show_where_the_tool_was(folder, serve, otlp, tool, arguments, stuck):
    folder.add("traced", limits(timeout="1s"))
    host = serve(env=otlp.env)
    host.call(f"traced_{tool}", arguments)
    host.close()
    marked = [span for span in otlp.spans() if span["attributes"].get("belljar.span.unfinished")]
    assert [span["name"] for span in marked] == [stuck]


def test_each_call_of_a_persistent_instance_has_its_own_trace(folder, serve, otlp):
    folder.add("traced", 'instance = "persistent"')
    host = serve(env=otlp.env)
    traces = {host.call("traced_nested")["structuredContent"]["trace_id"] for _ in range(3)}
    host.close()
    assert len(traces) == 3
    assert {span["trace_id"] for span in having(otlp.spans(), name="inner")} == traces


def test_call_draws_the_trace_with_no_collector(folder):
    folder.add("traced")
    called = folder.call("traced_nested", {}, "--trace")
    drawn = called.stdout + called.stderr
    assert called.returncode == 0
    for word in ["tools/call traced_nested", "outer", "sibling", "cache.miss", "inside inner"]:
        assert word in drawn


def test_a_hundred_components_are_a_hundred_services_on_few_threads(folder, serve, otlp):
    stems = {f"number{number}": number for number in range(100)}
    for stem, number in stems.items():
        folder.write(f"{stem}.wasm", wat.constant(number))
    # Otherwise there is a worker for each core.
    host = serve(env=otlp.env | {"TOKIO_WORKER_THREADS": "4"})
    for stem, number in stems.items():
        assert host.call(f"{stem}_run")["structuredContent"] == {"result": number}
    eventually(lambda: {span["service"] for span in calls(otlp)} == stems.keys())
    with open(f"/proc/{host.process.pid}/status") as status:
        assert next(int(line.split()[1]) for line in status if "Threads" in line) < 30


def test_a_request_that_the_tool_gives_up_on_is_an_error(folder, serve, otlp, upstream):
    upstream.routes["/cart"] = upstream.hold
    env = f'[env]\nHEALTH_URL = "{upstream.url}/{{service}}"\nUPSTREAM_TIMEOUT = "200ms"\n'
    folder.add("get_service_status", env + allow(upstream.url))
    host = serve(env=otlp.env)
    assert error_type(host.call("get_service_status", {"service": "cart"})) == "tool_error"
    host.close()
    assert only(otlp.spans(), name="GET")["status"] == "ERROR"


def test_stderr_that_only_mentions_a_panic_is_exported(folder, serve, otlp):
    folder.add("unruly")
    host = serve(env=otlp.env)
    lines = ["first", "scanned: kernel panic: none", "last"]
    host.call("unruly_print", {"text": "\n".join(lines), "stderr": True})
    host.close()
    assert [log["body"] for log in otlp.logs()] == lines


def test_a_request_that_gets_no_answer_in_time_is_an_error(folder, serve, otlp, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.add("unruly", limits(timeout="1s") + allow(upstream.url))
    host = serve(env=otlp.env)
    assert error_type(host.call("unruly_follow", {"url": f"{upstream.url}/held"})) == "timeout"
    host.close()
    client = only(otlp.spans(), name="GET")
    assert (client["status"], client["attributes"]["error.type"]) == ("ERROR", "Abandoned")
