"""The host owns identity and budgets, whichever import a tool records through."""

import pytest
from support import error_type, text
from support.tracing import IN_TRACE, TRACE, calls, counter, event, having, only

DROPPED = "belljar.telemetry.dropped"


@pytest.fixture
def call_otel(folder, serve, otlp):
    """Makes one call of the `otel` guest, and flushes what it recorded."""

    def call(function, expected=None, **arguments):
        folder.add("otel")
        host = serve(env=otlp.env)
        result = host.call(f"otel_{function}", arguments, IN_TRACE)
        assert error_type(result) == expected, result
        host.close()
        return result

    return call


def test_wasi_otel_spans_and_logs_join_the_trace_under_the_hosts_ids(call_otel, otlp):
    outer = text(call_otel("spans"))
    [server] = calls(otlp)
    assert outer == server["span_id"]
    spans = having(otlp.spans(), service="otel", trace_id=TRACE)
    parent = only(spans, name="parent", parent_span_id=outer)
    child = only(spans, name="child", parent_span_id=parent["span_id"], kind="CLIENT")
    assert not {parent["span_id"], child["span_id"]} & {"1" * 16, "2" * 16}
    assert (child["status"], child["attributes"]) == ("ERROR", {"rows": 3, "table": "orders"})
    assert event(child, "retried") == {}
    log = only(otlp.logs(), service="otel", body="from the guest", span_id=child["span_id"])
    assert (log["severity_number"], log["attributes"]) == (13, {"rows": 3})


def test_a_tool_cannot_choose_its_trace_parent_or_service(call_otel, otlp):
    call_otel("forge", trace_id="a" * 32, span_id="b" * 16)
    [server] = calls(otlp)
    only(otlp.spans(), name="forged", parent_span_id=server["span_id"])
    records = otlp.spans() + otlp.logs()
    assert {(record["service"], record["trace_id"]) for record in records} == {("otel", TRACE)}


def test_a_wasi_otel_span_open_at_a_trap_is_ended_and_marked(call_otel, otlp):
    call_otel("abandon", "trap")
    span = only(otlp.spans(), parent_span_id=calls(otlp)[0]["span_id"])
    assert span["attributes"]["belljar.span.unfinished"] is True


def test_wasi_otel_metrics_are_dropped_and_counted(call_otel, otlp):
    call_otel("measure")
    assert b"guest.depth" not in otlp.exported()
    assert counter(otlp, DROPPED, {"belljar.reason": "unsupported"}) == 1


def test_wasi_logging_becomes_log_records(call_otel, otlp):
    call_otel("log_warning", message="disk nearly full")
    log = only(otlp.logs(), service="otel", trace_id=TRACE, span_id=calls(otlp)[0]["span_id"])
    assert (log["body"], log["severity_number"]) == ("disk nearly full", 13)


def test_spans_ended_twice_or_out_of_order_are_exported_once(call_otel, otlp):
    call_otel("disorder")
    first = only(otlp.spans(), name="first", attributes={})
    only(otlp.spans(), name="second", parent_span_id=first["span_id"])


def test_reserved_attribute_names_gain_a_prefix(call_otel, otlp):
    keys = ["service.name", "gen_ai.tool.name", "belljar.run.duration", "agent.tool.repeat"]
    call_otel("label", keys=keys, value="forged")
    span = only(otlp.spans(), name="labelled")
    assert span["attributes"] == {f"tool.{key}": "forged" for key in keys}
    assert "forged" not in calls(otlp)[0]["attributes"].values()


def test_attributes_are_bounded_in_number_and_size(call_otel, otlp):
    call_otel("label", keys=[f"key{number}" for number in range(200)], value="é" * 5000)
    attributes = only(otlp.spans(), name="labelled")["attributes"]
    assert len(attributes) == 128
    assert 4000 < len(attributes["key0"].encode()) <= 4096 + len("…".encode())
    assert calls(otlp)[0]["attributes"]["belljar.dropped"] == 200 - 128


@pytest.mark.parametrize(("size", "most"), [(1, 10_000), (1000, 1049)])
def test_logs_are_bounded_in_number_and_size(call_otel, otlp, size, most):
    call_otel("log_warning", message="x" * size, times=12_000)
    kept = len(otlp.logs())
    assert most * 0.9 < kept <= most
    assert counter(otlp, DROPPED, {"belljar.reason": "budget"}) >= 12_000 - kept


def test_a_flood_of_spans_is_cut_counted_and_harms_no_other_tool(folder, serve, otlp):
    folder.add("traced")
    folder.add("otel")
    host = serve(env=otlp.env)
    assert host.call("traced_flood", {"spans": 5000})["structuredContent"] == {"result": 5000}
    host.call("otel_spans")
    host.close()
    assert len(having(otlp.spans(), name="flood")) == 1000
    assert len(having(otlp.spans(), service="otel")) == 3
    dropped = calls(otlp)[0]["attributes"]["belljar.dropped"]
    assert counter(otlp, DROPPED, {"belljar.reason": "budget"}) == dropped >= 4000
