"""What the caller's context decides, and how far it travels."""

import pytest
from support import text
from support.tracing import IN_TRACE, PARENT, TRACE, calls, only
from support.unruly import allow

EXTRAS = {"baggage": "team=on%20call", "tracestate": "vendor=1"}


@pytest.fixture
def fetch(folder, serve, otlp, upstream):
    """Makes one traced request, and returns the headers that the upstream saw."""

    def call(meta, manifest="", headers=(), **variables):
        folder.add("unruly", manifest + "\n" + allow(upstream.url))
        host = serve(env=otlp.env | variables)
        host.call("unruly_fetch", {"url": upstream.url, "headers": headers}, meta)
        host.close()
        return upstream.requests[-1].headers

    return call


def test_bad_context_starts_a_new_trace_and_fails_nothing(folder, serve, otlp):
    folder.add("echo")
    host = serve(env=otlp.env)
    good = IN_TRACE["traceparent"]
    bad = ["", "junk", good.upper(), good[:-3], f"00-{0:032}-{PARENT}-01", good * 9999, 7, {}, None]
    for value in bad:
        meta = dict.fromkeys(["traceparent", "tracestate", "baggage"], value)
        assert text(host.call("echo", {"text": "hi"}, meta)) == "hi"
    host.close()
    assert len({span["trace_id"] for span in calls(otlp)} - {TRACE}) == len(bad)
    assert {span["parent_span_id"] for span in calls(otlp)} == {""}


def test_an_unsampled_caller_exports_no_span_and_says_so_upstream(fetch, otlp):
    headers = fetch({"traceparent": f"00-{TRACE}-{PARENT}-00"})
    assert otlp.spans() == []
    _, trace, _, flags = headers["traceparent"].split("-")
    assert (trace, flags) == (TRACE, "00")


def test_baggage_and_tracestate_stop_at_the_host_by_default(fetch, otlp):
    headers = fetch(IN_TRACE | EXTRAS)
    assert (headers["baggage"], headers["tracestate"]) == (None, None)
    assert calls(otlp)[0]["trace_state"] == "vendor=1"


def test_a_manifest_lets_them_reach_upstreams(fetch):
    headers = fetch(IN_TRACE | EXTRAS, "baggage = true")
    assert {name: headers[name] for name in EXTRAS} == EXTRAS


@pytest.mark.parametrize("baggage", ["k=" + "v" * 20_000, "k=v\r\nX-Forged: 1"], ids=len)
def test_oversized_or_forged_baggage_is_ignored(fetch, baggage):
    headers = fetch(IN_TRACE | {"baggage": baggage}, "baggage = true")
    assert (headers["baggage"], headers["X-Forged"]) == (None, None)
    assert TRACE in headers["traceparent"]


@pytest.mark.parametrize(("manifest", "seen"), [("", {}), ("baggage = true", {"team": "on call"})])
def test_a_tool_reads_baggage_only_if_granted(folder, serve, manifest, seen):
    folder.add("traced", manifest)
    assert serve().call("traced_baggage", meta=IN_TRACE | EXTRAS)["structuredContent"] == seen


def test_the_host_replaces_a_tools_own_traceparent(fetch, otlp):
    headers = fetch(IN_TRACE, headers=[["traceparent", f"00-{'a' * 32}-{'b' * 16}-01"]])
    client = only(otlp.spans(), name="GET")
    assert headers.get_all("traceparent") == [f"00-{TRACE}-{client['span_id']}-01"]


def test_b3_works_on_request(fetch, otlp):
    headers = fetch({"b3": f"{TRACE}-{PARENT}-1"}, OTEL_PROPAGATORS="b3")
    assert calls(otlp)[0]["parent_span_id"] == PARENT
    assert headers["b3"].startswith(TRACE)
    assert headers["traceparent"] is None


def test_no_propagator_means_no_context_in_or_out(fetch, otlp):
    assert fetch(IN_TRACE, OTEL_PROPAGATORS="none")["traceparent"] is None
    assert calls(otlp)[0]["trace_id"] != TRACE


def test_context_passes_through_a_host_that_exports_nothing(fetch):
    assert TRACE in fetch(IN_TRACE, OTEL_EXPORTER_OTLP_ENDPOINT="")["traceparent"]
