"""The live providers, against stand-ins, with tools from a Python server."""

import json
import signal

import pytest
from agent_providers import KEY, SOON, Anthropic, OpenAi, Responses, just, only_streamed
from agent_support import CAPTURE, HERE, Trace, agent, call, values
from support import AGENT, Process, Reply, eventually
from support.tracing import counter, event


def test_parallel_calls_run_side_by_side_and_are_answered_in_order(model):
    calls = [("meet", {"name": "a"}), ("meet", {"name": "b"}), ("env_read", {"name": "NOPE"})]
    report, trace = model.ask(model.reply("Looking.", calls), model.reply("All well."))
    assert (report["exit"], report["answer"], report["steps"]) == (0, "All well.", 2)
    assert model.results() == [("a", False), ("b", False), ("unset", False)]
    assert values(trace.calls, "gen_ai.tool.call.id") == ["id_0_0", "id_0_1", "id_0_2"]
    assert values(trace.calls, "gen_ai.tool.name") == ["meet", "meet", "env.read"]


def test_cached_tokens_count_as_input_and_have_their_own_prices(model, otlp):
    prices = {"INPUT": "10", "OUTPUT": "50", "CACHE_READ": "1", "CACHE_WRITE": "20"}
    env = {f"LLM_PRICE_{name}": price for name, price in prices.items()} | {"AGENT_TEAM": "web"}
    report, trace = model.ask(model.reply("Fine."), env=env)
    cost = pytest.approx((100 * 10 + 50 * 50 + 600 * 1 + 300 * 20) / 1e6)
    assert (report["input_tokens"], report["cost_usd"]) == (1000, cost)
    [chat] = trace.chats
    expected = {
        "gen_ai.provider.name": model.mode,
        "gen_ai.request.model": "test-model",
        "gen_ai.request.max_tokens": 16384,
        "gen_ai.response.model": "test-model-1",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.cache_read.input_tokens": 600,
        "gen_ai.usage.cache_write.input_tokens": 300,
        "gen_ai.usage.output_tokens": 50,
    }
    assert expected.items() <= chat["attributes"].items()
    labels = {"gen_ai.request.model": "test-model", "agent.team": "web"}
    assert counter(otlp, "agent.cost.usd", labels) == cost
    assert counter(otlp, "agent.tokens", labels | {"gen_ai.token.type": "input"}) == 1000


@just(Anthropic)
@only_streamed
def test_without_prices_the_cost_is_unknown_not_zero(model):
    report, trace = model.ask(model.reply("Fine."))
    assert report["cost_usd"] is None and "agent.cost.usd" not in trace.totals


def test_mistakes_go_back_to_the_model_as_errors(model, otlp):
    calls = [("made_up", {}), ("echo", "{broken"), ("echo", {"text": 1})]
    report, trace = model.ask(model.reply(calls=calls), model.reply("Sorry."))
    texts, errors = zip(*model.results(), strict=True)
    assert report["exit"] == 0 and all(errors)
    assert "no such tool" in texts[0] and "JSON object" in texts[1] and "text" in texts[2]
    assert values(trace.calls, "error.type") == ["unknown_tool", "invalid_arguments", "tool_error"]
    assert "made_up" not in values(otlp.metrics(), "gen_ai.tool.name")


@just(OpenAi)
@only_streamed
def test_the_allow_list_hides_tools_and_refuses_them(model):
    replies = [model.reply(calls=[("die", {})]), model.reply("Fine.")]
    report, trace = model.ask(*replies, flags=["--allow", "e*"])
    assert model.offered() == ["echo", "env_read"]
    assert (report["exit"], trace.guardrails()) == (0, ["allow_list"])


@pytest.mark.parametrize(
    ("model", "stop", "error_type"),
    [
        (Anthropic, "max_tokens", "max_tokens"),
        (Anthropic, "refusal", "refusal"),
        (Anthropic, "model_context_window_exceeded", "context_window_exceeded"),
        (Anthropic, "schema_enforcement_failed", "schema_enforcement_failed"),
        (OpenAi, "length", "max_tokens"),
        (OpenAi, "content_filter", "refusal"),
        (Responses, "max_output_tokens", "max_tokens"),
        (Responses, "content_filter", "refusal"),
        (Responses, "incomplete", "incomplete"),
    ],
    indirect=["model"],
)
def test_an_unfinished_reply_is_billed_and_shown_but_its_calls_are_not_made(
    model, stop, error_type
):
    report, trace = model.ask(model.reply("Half an ans", [("echo", {"text": "x"})], stop))
    assert (report["exit"], report["termination_reason"]) == (1, "error")
    assert "Half an ans" in report["answer"] and report["input_tokens"] == 1000
    assert values(trace.chats, "gen_ai.response.finish_reasons") == [[stop]]
    assert values(trace.chats, "error.type") == [error_type] and trace.calls == []


@just(Anthropic, OpenAi)
@pytest.mark.parametrize("stop", ["stop_sequence", "invented_next_year"])
def test_other_stop_reasons_are_judged_by_content(model, stop):
    replies = [
        model.reply(calls=[("echo", {"text": "x"})], stop=stop),
        model.reply("So.", stop=stop),
    ]
    report, trace = model.ask(*replies)
    assert (report["answer"], len(trace.calls)) == ("So.", 1)


@just(Anthropic)
def test_a_paused_turn_is_sent_back_and_its_parts_joined(model):
    report, _ = model.ask(model.reply("One, ", stop="pause_turn"), model.reply("two."))
    assert report["answer"] == "One, two."
    assert model.bodies[-1]["messages"][-1]["role"] == "assistant"


@just(OpenAi)
def test_a_sparse_local_server_works(model):
    """No usage and no ids; the old form of a call, with arguments that are not a string."""
    message = {"function_call": {"name": "echo", "arguments": {"text": "x"}}}
    sparse = {"choices": [{"message": message, "finish_reason": "function_call"}]}
    _, trace = model.ask(Reply(json.dumps(sparse)), model.reply("Done."))
    assert model.results() == [("x", False)]
    assert values(trace.chats, "gen_ai.usage.input_tokens")[0] > 500


@only_streamed
def test_transient_failures_are_retried_after_the_wait_that_was_asked_for(model):
    report, trace = model.ask(
        model.error(429, headers={"retry-after": "1"}),
        model.error(529, headers={"retry-after-ms": "10"}),
        model.error(400, headers=SOON | {"x-should-retry": "true"}),
        model.reply("At last."),
    )
    assert (report["exit"], report["steps"], report["failed_model_calls"]) == (0, 1, 3)
    assert values(trace.chats, "error.type") == ["429", "529", "400", None]
    assert trace.chats[1]["start"] - trace.chats[0]["end"] >= 1e9


@only_streamed
def test_retries_run_out(model):
    report, trace = model.ask(*[model.error(500, "on fire", SOON)] * 9, flags=["--retries=2"])
    assert (report["exit"], len(trace.chats), trace.totals["error.type"]) == (1, 3, "500")
    assert "on fire" in report["answer"] and report["fallback_to_mock"] is None


@only_streamed
def test_lasting_failures_are_not_retried_and_name_a_remedy(model):
    for reply, remedy in [
        (model.out_of_credit(), "spend limit"),
        (model.error(404), "LLM_MODEL"),
        (model.error(413), "--max-result-chars"),
        (model.error(429, headers={"retry-after": "3600"}), "try again in 3600 s"),
        (model.error(503, headers={"x-should-retry": "false"}), "try again later"),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "LLM_BASE_URL"),
        (Reply("<html>Sign in</html>"), "LLM_BASE_URL"),
        (model.reply(), "said nothing"),
    ]:
        report, trace = model.ask(reply)
        assert (report["exit"], len(trace.chats)) == (1, 1)
        assert remedy in report["answer"]


@only_streamed
def test_a_key_that_the_provider_quotes_is_not_shown_or_exported(model, otlp):
    report, trace = model.ask(env=CAPTURE | {model.key_variable: "wrong-" + KEY})
    assert f"check {model.key_variable}" in report["answer"]
    assert "[redacted]" in event(trace.chats[0], "exception")["exception.message"]


@only_streamed
def test_a_request_times_out(model, upstream):
    report, trace = model.ask(upstream.hold, flags=["--model-timeout=200ms", "--retries=0"])
    assert values(trace.chats, "error.type") == ["timeout"] and "LLM_TIMEOUT" in report["answer"]


@only_streamed
def test_on_request_the_mock_takes_over_and_says_so(model, peer):
    env = {"LLM_FALLBACK_TO_MOCK": "true"}
    report, trace = model.ask(model.error(403), env=env, question=call("echo", text="hi"))
    assert (report["exit"], report["answer"]) == (0, "echo returned: hi")
    assert event(trace.root, "llm.fallback_to_mock") == {"error.type": "403"}
    assert values(trace.chats, "gen_ai.provider.name") == [model.mode, "mock", "mock"]
    model.script = [model.error(403)]
    shown = agent("ask", "--url", peer.url, "Hello?", env=model.env | env).stdout
    assert "This answer is the mock's" in shown and "403" in shown


@just(Anthropic)
def test_the_budget_goes_by_what_the_provider_counts(model):
    replies = [model.reply(calls=[("echo", {"text": str(number)})]) for number in range(9)]
    report, _ = model.ask(*replies, flags=["--token-budget=3100"])
    assert (report["exit"], report["termination_reason"]) == (3, "budget_exceeded")
    assert report["input_tokens"] + report["output_tokens"] == 2100


@just(OpenAi)
@only_streamed
def test_the_breaker_stops_a_cycle_and_a_repeated_mistake(model):
    cycle = [model.reply(calls=[("echo", {"text": text})]) for text in "abababab"]
    report, trace = model.ask(*cycle)
    assert (report["termination_reason"], report["steps"]) == ("loop_detected", 7)
    assert trace.guardrails() == ["loop_breaker"] and "same calls" in report["answer"]
    report, _ = model.ask(*[model.reply(calls=[("echo", "{")]) for _ in range(9)])
    assert (report["termination_reason"], report["steps"]) == ("loop_detected", 4)


@just(Anthropic)
@only_streamed
def test_ctrl_c_while_the_model_thinks_ends_every_span(model, upstream, otlp, peer):
    model.script = [upstream.hold]
    with Process([AGENT, "ask", "--json", "--url", peer.url, "Hi"], model.env, cwd=HERE) as asking:
        eventually(lambda: model.bodies)
        asking.process.send_signal(signal.SIGINT)
        trace = Trace(otlp, json.load(asking.process.stdout)["trace_id"])
        assert asking.wait() == 1
    assert values([trace.root, *trace.chats], "error.type") == ["cancelled"] * 2
