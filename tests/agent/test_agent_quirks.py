"""Where today's providers differ: reasoning, limits, usage, and errors inside a 200."""

import json

import pytest
from agent_providers import (
    EVENT_STREAM,
    SOON,
    Anthropic,
    Gemini,
    OpenAi,
    Responses,
    Said,
    frames,
    just,
    only_streamed,
)
from agent_support import agent, ask, call, values
from support import Reply
from support.tracing import counter, having

PRICES = {"LLM_PRICE_INPUT": "10", "LLM_PRICE_OUTPUT": "50"}
ECHOES = [("echo", {"text": "é a"}), ("echo", {"text": "b"})]


@just(Anthropic, OpenAi, Gemini, Responses)
def test_reasoning_and_signatures_go_back_as_they_came(model, streamed):
    """Each stand-in refuses a turn that has lost any."""
    turns = [model.reply("Looking.", ECHOES), model.reply(calls=[("picture", {})])]
    report, trace = model.ask(*turns, model.reply("All is well."))
    assert (report["answer"], report["steps"], len(trace.calls)) == ("All is well.", 3, 3)
    assert {bool(body.get("stream")) for body in model.bodies} == {streamed}
    for chat in trace.chats:
        first = chat["attributes"].get("gen_ai.response.time_to_first_chunk")
        assert bool(first) == chat["attributes"].get("gen_ai.request.stream", False) == streamed
        assert (first or 0) <= (chat["end"] - chat["start"]) / 1e9


@only_streamed
def test_a_server_that_will_not_stream_may_answer_with_json(model):
    said = model.reply("Whole.")
    report, _ = model.ask(Reply(json.dumps(said.document)))
    assert model.bodies[0]["stream"] and report["answer"] == "Whole."


def test_effort_is_sent_only_if_it_is_set(model):
    model.ask(model.reply("Fine."))
    assert "effort" not in model.sent() and "16384" in model.sent()
    model.ask(model.reply("Fine."), env={"LLM_EFFORT": "low"})
    assert model.effort() == "low"


@just(OpenAi)
def test_the_limit_goes_under_the_name_that_the_server_reads(model):
    model.ask(model.reply("Fine."), env={"LLM_MAX_TOKENS": "77"})
    assert model.bodies.pop()["max_tokens"] == 77
    model.limits |= {"max_completion_tokens"}
    refusal = model.error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
    report, _ = model.ask(refusal, model.reply(calls=ECHOES), model.reply("Fine."))
    assert (report["exit"], report["failed_model_calls"]) == (0, 0)
    assert [body.get("max_completion_tokens") for body in model.bodies] == [None, 16384, 16384]


@just(OpenAi)
def test_a_model_that_needs_the_responses_api_is_pointed_to_it(model):
    said = "Function tools with reasoning_effort are not supported. Please use /v1/responses."
    assert "LLM_API=responses" in model.ask(model.error(400, said))[0]["answer"]


def failing(model, passing):
    """Each way in which this API reports an error under a 200."""
    said = model.reply("Half an ans")
    half = model.events(said.document)[:-2]
    if isinstance(model, Anthropic):
        kind = "overloaded_error" if passing else "invalid_request_error"
        error = {"type": "error", "error": {"type": kind, "message": "its words"}}
        return [Said(error, [*half, error])]
    if isinstance(model, Responses):
        error = {"code": "server_error" if passing else "invalid_prompt", "message": "its words"}
        failed = said.document | {"status": "failed", "error": error}
        return [Said(failed), Said(failed, [*half, error | {"type": "error"}])]
    error = {"error": {"code": 502 if passing else 400, "message": "its words"}}
    said.document["choices"][0] |= error | {"finish_reason": "error"}
    return [said, Said(error, [*half, error])]


def test_an_error_inside_a_200_fails_in_the_providers_words(model):
    for reply in failing(model, passing=False):
        report, trace = model.ask(reply)
        assert (report["exit"], len(trace.chats)) == (1, 1)
        assert "its words" in report["answer"] and "Half" not in report["answer"]


def test_an_error_inside_a_200_is_retried_if_it_is_passing(model):
    report, trace = model.ask(*failing(model, passing=True), model.reply("Whole."))
    assert (report["exit"], report["answer"]) == (0, "Whole.")
    assert all(it.startswith("5") for it in values(trace.chats, "error.type")[:-1])


@just(OpenAi)
def test_a_reply_that_ends_in_error_without_words_is_no_answer(model):
    report, trace = model.ask(model.reply("Half", stop="error"), model.reply("Whole."))
    assert report["answer"] == "Whole."
    assert values(trace.chats, "error.type") == ["provider_error", None]


@only_streamed
def test_a_stream_that_breaks_off_stalls_or_is_garbled_is_no_answer(model, upstream):
    said = model.reply("Half an answer")
    half = model.events(said.document)[:-3]
    report, trace = model.ask(Said(said.document, half), model.reply("Whole."))
    assert report["answer"] == "Whole."
    assert values(trace.chats, "error.type") == ["connection_error", None]
    stalled = Said(said.document, [*half, upstream.released.wait])
    _, trace = model.ask(stalled, flags=["--model-timeout=1s", "--retries=0"])
    assert values(trace.chats, "error.type") == ["timeout"]
    for odd in ["{broken", "7", "[]", {"choices": 1, "response": 2, "type": "response.completed"}]:
        report, _ = model.ask(Reply(frames([odd]), 200, EVENT_STREAM), flags=["--retries=0"])
        assert report["termination_reason"] == "error"


@just(OpenAi)
def test_thinking_that_only_the_total_counts_is_output(model):
    def thinking(said):
        usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 9050}
        said.document["usage"] = usage | {"prompt_cache_hit_tokens": 900}
        return said

    env = PRICES | {"LLM_PRICE_CACHE_READ": "1"}
    reply = thinking(model.reply(calls=ECHOES))
    report, trace = model.ask(reply, env=env, flags=["--token-budget=9500"])
    assert (report["termination_reason"], report["output_tokens"]) == ("budget_exceeded", 8050)
    assert report["cost_usd"] == pytest.approx((100 * 10 + 900 * 1 + 8050 * 50) / 1e6)
    assert values(trace.chats, "gen_ai.usage.reasoning.output_tokens") == [8000]


def test_cached_input_without_a_price_of_its_own_is_not_passed_off_as_exact(model):
    report, _ = model.ask(model.reply("Fine."), env=PRICES)
    is_known = isinstance(model, Anthropic)
    read = 100 * 10 + 600 * 1 + 300 * 12.5 if is_known else 1000 * 10
    assert report["cost_usd"] == pytest.approx((read + 50 * 50) / 1e6)
    assert report["cost_is_upper_bound"] != is_known


def test_a_named_spend_limit_is_not_retried_but_a_bare_429_is(model):
    for name in ["insufficient_quota", "billing_error", "spend_limit_reached"]:
        report, trace = model.ask(model.error(429, headers=SOON, type=name))
        assert len(trace.chats) == 1 and "spend limit" in report["answer"]
    report, _ = model.ask(Reply("Too Many Requests", 429), model.reply("At last."))
    assert report["answer"] == "At last."


def serve_tools(upstream, tools, answer_call=None):
    """A bare MCP server of an earlier revision, as flags for the agent."""
    info = {"name": "other", "version": "1"}
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": info,
        },
        "tools/list": {"tools": [{"name": it, "inputSchema": tools[it]} for it in tools]},
        "tools/call": {"content": [{"type": "text", "text": "done"}]},
    }

    def answer(request):
        message = json.loads(request.body or "{}")
        if "id" not in message:
            return Reply("", 202 if request.method == "POST" else 405)
        if message.get("params", {}).get("name") == "forbidden":
            return answer_call
        result = results.get(message["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        body |= {"jsonrpc": "2.0", "id": message["id"]}
        return Reply(json.dumps(body), headers={"Content-Type": "application/json"})

    upstream.routes["/mcp"] = answer
    return ["--url", f"{upstream.url}/mcp"]


def test_another_servers_schemas_are_mended(model, upstream):
    bare = {"properties": {"ids": {"type": "array"}}}
    beyond_mending = {"properties": {"ids": {"type": "array", "unevaluatedItems": False}}}
    server = serve_tools(upstream, {"a": bare, "b": beyond_mending})
    model.script = [model.reply("Fine.")]
    assert ask("Hi", *server, env=model.env)["answer"] == "Fine."
    assert '"ids": {"type": "array", "items": {}}' in model.sent()
    assert "unevaluatedItems" in model.sent()


@just(OpenAi, Responses)
def test_too_many_tools_are_refused_before_any_request(model, upstream):
    server = serve_tools(upstream, {f"t{number:03}": {} for number in range(129)})
    done = agent("ask", *server, "Hi", env=model.env)
    assert done.returncode == 1 and "129 tools" in done.stderr and "--allow" in done.stderr
    assert model.bodies == model.broken_rules == []
    model.script = [model.reply("Fine.")]
    assert ask("Hi", *server, "--allow=t0*", env=model.env)["answer"] == "Fine."


@pytest.mark.parametrize(
    "refusal",
    [
        Reply("Forbidden", 403),
        Reply('{"error": "no"}', 403, {"Content-Type": "application/json"}),
        Reply("", 403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="ops"'}),
        Reply("", 401, {"WWW-Authenticate": "Bearer"}),
        Reply("Too large", 413),
    ],
)
def test_a_call_that_is_refused_by_status_fails_alone(upstream, refusal):
    server = serve_tools(upstream, {"forbidden": {}, "open": {}}, refusal)
    model = OpenAi(upstream)
    turns = [model.reply(calls=[(tool, {})]) for tool in ["forbidden", "open"]]
    model.script = [*turns, model.reply("Done.")]
    report = ask("Hi", *server, env=model.env)
    assert report["answer"] == "Done."
    assert [it["error_type"] for it in report["tool_calls"]] == [str(refusal.status), None]


@pytest.mark.parametrize("flags", [[], ["--quiet"]])
def test_the_mock_says_what_it_is_and_costs_nothing(peer, otlp, flags):
    env = otlp.env | {"ANTHROPIC_API_KEY": "a-key-with-no-mode"}
    shown = agent("ask", "--url", peer.url, *flags, "Is it up?", env=env).stdout
    assert "This answer is the mock's" in shown and "set LLM_MODE=anthropic" in shown
    assert "mock (a pretend $0.0" in shown
    assert counter(otlp, "agent.cost.usd") == 0 < counter(otlp, "agent.pretend_cost.usd")


@just(Anthropic)
def test_after_a_fall_back_only_the_live_turns_are_paid_for(model, otlp):
    env = PRICES | {"LLM_FALLBACK_TO_MOCK": "true"}
    replies = [model.reply(calls=ECHOES), model.error(403)]
    report, trace = model.ask(*replies, env=env, question=call("echo", text="x"))
    paid = pytest.approx((100 * 10 + 600 * 1 + 300 * 12.5 + 50 * 50) / 1e6)
    assert report["cost_usd"] == trace.totals["agent.cost.usd"] == paid
    assert "the mock's" in report["mock"] and report["pretend_cost_usd"] > 0
    assert counter(otlp, "agent.cost.usd", {"gen_ai.request.model": "mock"}) == 0


@only_streamed
def test_spans_and_metrics_have_what_the_conventions_require(model, otlp):
    _, trace = model.ask(model.reply(calls=ECHOES), model.reply("Fine."))
    assert set(values([trace.root, *trace.chats], "gen_ai.provider.name")) == {model.mode}
    assert values(trace.chats, "gen_ai.usage.cache_creation.input_tokens") == [300, 300]
    for name, operations in [
        ("gen_ai.client.token.usage", {"chat"}),
        ("gen_ai.client.operation.duration", {"chat", "invoke_agent"}),
    ]:
        points = having(otlp.metrics(), name=name)
        assert set(values(points, "gen_ai.provider.name")) == {model.mode}
        assert set(values(points, "gen_ai.operation.name")) == operations
