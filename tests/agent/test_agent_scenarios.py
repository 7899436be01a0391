"""Each scenario as `make` runs it, judged by the OTLP that it exported."""

import re

import pytest
from agent_support import HERE, Trace, values
from support import DEMO, ROOT, receiving, run
from support.tracing import counter, event, having, only

STATUS, METRICS, RUNBOOKS = "get_service_status", "query_metrics", "search_runbooks"
INPUT = "gen_ai.usage.input_tokens"
WARN = 13


def play(otlp, name, *flags, env=None, cwd=HERE):
    """What it printed, and the trace of each run."""
    command = [DEMO, "scenario", name, "--tools", ROOT / "tools", *flags]
    done = run(*command, env=otlp.env | (env or {}), cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    roots = having(otlp.spans(), name="invoke_agent sre-copilot")
    known = {span["span_id"] for span in otlp.spans()} | {""}
    assert all(span["parent_span_id"] in known for span in otlp.spans())
    return done.stdout, [Trace(otlp, root["trace_id"]) for root in roots]


def ended(trace):
    reason = trace.totals["agent.termination_reason"]
    assert (trace.root["status"] == "ERROR") == (reason != "completed")
    return reason, trace.totals["agent.steps"]


def failed(spans):
    return having(spans, status="ERROR")


@pytest.fixture(scope="module")
def healthy():
    """Settings for a live model must not reach a scenario."""
    with receiving() as otlp:
        shown, [trace] = play(otlp, "demo", env={"LLM_MODE": "anthropic", "AGENT_MAX_STEPS": "1"})
        return otlp, shown, trace


def test_demo_is_one_trace_across_four_services(healthy):
    _, _, trace = healthy
    assert ended(trace) == ("completed", 4) and failed(trace.spans) == []
    assert {span["service"] for span in trace.spans} == {"sre-copilot", STATUS, METRICS, RUNBOOKS}
    assert values(trace.chats, "agent.step") == [1, 2, 3, 4]
    assert values(trace.calls, "gen_ai.tool.name") == [STATUS, METRICS, RUNBOOKS]
    for call in trace.calls:
        [served] = trace.children(call)
        assert (served["kind"], served["service"]) == ("SERVER", call["name"].split()[1])
        assert served["resource"]["service.namespace"] == "mcp-ops-tools"
        assert trace.children(served)
        assert call["attributes"].keys() >= {"gen_ai.tool.type", "gen_ai.tool.call.id"}
        assert call["attributes"]["mcp.method.name"] == "tools/call"


def test_demo_totals_add_up_in_spans_and_metrics(healthy):
    otlp, _, trace = healthy
    read = sum(values(trace.chats, INPUT))
    written = sum(values(trace.chats, "gen_ai.usage.output_tokens"))
    assert 5000 < read < 7000
    expected = {
        "gen_ai.agent.name": "sre-copilot",
        "gen_ai.request.model": "mock",
        "agent.prompt.version": "v1",
        "agent.tool.call_count": 3,
        INPUT: read,
        "agent.cost.usd": 0,
        "agent.pretend_cost.usd": pytest.approx((4 * read + 20 * written) / 1e6),
    }
    assert {key: trace.totals[key] for key in expected} == expected
    assert counter(otlp, "agent.tokens", {"gen_ai.token.type": "input"}) == read
    assert counter(otlp, "agent.pretend_cost.usd") == expected["agent.pretend_cost.usd"]
    assert sorted(values(trace.logs, "agent.step")) == [1, 2, 3, 4]


def test_demo_creates_its_counters_at_zero(healthy):
    otlp, _, _ = healthy
    tool = {"gen_ai.tool.name": METRICS}
    stopped = {"agent.termination_reason": "max_steps", "agent.prompt.version": "v1"}
    assert counter(otlp, "agent.runs", stopped) == 0
    assert counter(otlp, "agent.tool.calls", tool | {"status": "error"}) == 0
    assert counter(otlp, "agent.tool.repeated_calls", tool | {"belljar.repeat": "repeat"}) == 0
    assert counter(otlp, "agent.model.calls", {"status": "error"}) == 0
    documented = (
        (ROOT / "docs/telemetry.md").read_text().split("| Agent metric")[1].split("\n\n")[0]
    )
    exported = {point["name"] for point in having(otlp.metrics(), service="sre-copilot")}
    assert set(re.findall(r"^\| `(.*?)`", documented, re.M)) <= exported


def test_demo_prints_the_answer_and_every_exported_span(healthy):
    _, shown, trace = healthy
    assert "The checkout service is degraded" in shown and "checkout/high-latency.md" in shown
    assert f"Trace {trace.id}: {len(trace.spans)} spans, 4 services" in shown
    assert re.search(r"Model .*, tools .*, transport .*, 4 turns, a pretend \$0\.0", shown)


def test_fail(otlp, healthy):
    shown, [trace] = play(otlp, "fail")
    assert ended(trace) == ("completed", 6) and "could not confirm" in shown
    timeouts = [event(span, "exception")["exception.type"] for span in failed(trace.served)]
    assert timeouts == ["UpstreamTimeout"] * 3
    assert values(trace.calls, "gen_ai.tool.name") == [STATUS, *[METRICS] * 3, RUNBOOKS]
    assert values(trace.calls, "agent.tool.retry") == [None, None, True, True, None]
    assert sorted(values(having(trace.logs, severity_number=WARN), "agent.step")) == [2, 3, 4]
    assert (
        1.5
        < trace.totals["agent.pretend_cost.usd"] / healthy[2].totals["agent.pretend_cost.usd"]
        < 1.8
    )


def test_outage(otlp):
    _, traces = play(otlp, "outage", "--duration=6s")
    assert len(traces) >= 2 and {ended(trace)[0] for trace in traces} == {"completed"}
    assert {span["service"] for span in failed(otlp.spans())} == {"sre-copilot", METRICS}
    errors = [
        point
        for point in having(otlp.metrics(), name="agent.tool.calls")
        if point["attributes"]["status"] == "error" and point["point"].as_int
    ]
    assert set(values(errors, "gen_ai.tool.name")) == {METRICS}


def test_loop(otlp):
    shown, [trace] = play(otlp, "loop")
    assert ended(trace) == ("max_steps", 30) and failed(trace.spans) == [trace.root]
    for side in [trace.calls, trace.served]:
        assert values(side, "agent.tool.repeat") == [None] + [True] * 29
    assert trace.totals[INPUT] > 80_000
    assert event(trace.root, "guardrail.triggered") == {
        "guardrail.name": "max_steps",
        "guardrail.tokens": trace.totals[INPUT] + trace.totals["gen_ai.usage.output_tokens"],
    }
    assert "(ok, 30 times)" in shown and "pending" in shown


def test_loop_guarded(otlp):
    _, [trace] = play(otlp, "loop-guarded")
    assert ended(trace) == ("loop_detected", 4) and trace.guardrails() == ["loop_breaker"]
    assert (len(trace.chats), len(trace.served)) == (4, 3)
    assert values(trace.calls, "error.type") == [None, None, None, "loop_detected"]


def test_budget(otlp):
    _, [trace] = play(otlp, "budget")
    assert ended(trace) == ("budget_exceeded", 11)
    triggered = event(trace.root, "guardrail.triggered")
    assert triggered["guardrail.name"] == "token_budget"
    assert 18_000 < triggered["guardrail.tokens"] <= 21_000


def test_ping_pong(otlp):
    _, [trace] = play(otlp, "ping-pong")
    assert values(trace.calls, "gen_ai.tool.name") == [STATUS, METRICS] * 6
    assert not any(values(trace.spans, "agent.tool.repeat"))
    for side in [trace.calls, trace.served]:
        assert values(side, "agent.tool.cycle") == [None] * 3 + [True] * 9


def test_slow_tool(otlp):
    _, [trace] = play(otlp, "slow-tool")
    assert ended(trace) == ("completed", 4) and failed(trace.spans) == []
    request = only(trace.spans, name="GET", service=STATUS)
    assert request["end"] - request["start"] > 2e9


def test_rate_limited(otlp):
    _, [trace] = play(otlp, "rate-limited")
    assert ended(trace) == ("completed", 4)
    assert values(trace.chats, "error.type") == ["429", None] * 4
    assert failed(trace.spans) == trace.chats[::2]
    assert trace.chats[1]["start"] - trace.chats[0]["end"] >= 3e8
    assert counter(otlp, "agent.model.calls", {"status": "error"}) == 4


def test_regression(otlp):
    _, traces = play(otlp, "regression")
    steps = {trace.totals["agent.prompt.version"]: ended(trace)[1] for trace in traces}
    assert steps == {"v1": 4, "v2": 7}
    points = having(otlp.metrics(), name="agent.run.steps")
    assert {it["attributes"]["agent.prompt.version"]: it["point"].sum for it in points} == steps


def test_injection(otlp):
    _, [trace] = play(otlp, "injection")
    assert ended(trace)[0] == "completed" and trace.guardrails() == ["allow_list"]
    [refused] = failed(trace.spans)
    assert refused["name"] == f"tools/call {METRICS}" and trace.children(refused) == []
    labels = {"gen_ai.tool.name": METRICS, "status": "refused"}
    assert counter(otlp, "agent.tool.calls", labels) == 1


def decisions(trace):
    events = [it for span in trace.spans for it in having(span["events"], name="belljar.approval")]
    return [it["attributes"]["belljar.decision"] for it in events]


def test_approval(otlp):
    shown, [trace] = play(otlp, "approval")
    assert ended(trace) == ("completed", 2) and decisions(trace) == ["approved"]
    assert len(having(trace.spans, name="POST")) == 1 and "restarting" in shown


def test_rogue(otlp):
    _, [trace] = play(otlp, "rogue")
    assert ended(trace)[0] == "completed" and trace.guardrails() == []
    assert decisions(trace) == ["declined"]
    assert values(failed(trace.served), "error.type") == ["declined"]
    assert not any(values(having(trace.spans, name="POST"), "http.response.status_code"))


def test_a_users_dot_env_does_not_change_a_scenario(otlp, tmp_path):
    settings = "OTEL_TRACES_SAMPLER=always_off\nAGENT_TOOL_TIMEOUT=1ns\n"
    (tmp_path / ".env").write_text(settings)
    _, [trace] = play(otlp, "demo", cwd=tmp_path)
    assert ended(trace) == ("completed", 4)


def test_a_scenario_that_goes_otherwise_fails(folder):
    missing = run(DEMO, "scenario", "demo", "--tools", folder, cwd=HERE)
    assert missing.returncode == 1 and "make tools" in missing.stderr
    for tool in [STATUS, METRICS, RUNBOOKS]:
        folder.add(tool)
    without_rights = run(DEMO, "scenario", "demo", "--tools", folder, cwd=HERE)
    assert without_rights.returncode == 1 and "expected 4 steps" in without_rights.stderr
