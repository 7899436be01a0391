"""What a failed question or try leaves behind: the conversation, and the bill."""

import json

import pytest
from agent_providers import Anthropic, OpenAi, Said, just, only_streamed
from agent_support import values

CONTINUE = ["--continue"]
PRICES = {"LLM_PRICE_INPUT": "10", "LLM_PRICE_OUTPUT": "50"}


def investigate(model):
    model.ask(model.reply(calls=[("echo", {"text": "a-clue " * 50})]), model.reply("Verdict."))


def follow_up(model):
    report, _ = model.ask(model.reply("More."), flags=CONTINUE)
    assert report["answer"] == "More."
    assert model.sent().count("a-clue") == 100 and "Verdict." in model.sent()


@only_streamed
def test_a_paste_that_overflows_costs_nothing_earlier_and_is_not_sent_again(model, tmp_path):
    investigate(model)
    full, paste = model.error(400, "The maximum context length is exceeded."), "log " * 5000
    report, _ = model.ask(full, full, full, question=paste, flags=CONTINUE)
    assert report["exit"] == 1 and "a-clue" not in model.sent()
    follow_up(model)
    assert "too long to send" in model.sent() and "log " * 200 not in model.sent()
    assert paste.strip() in (tmp_path / "state/conversations/ask.json").read_text()


@only_streamed
@pytest.mark.parametrize("mock", ["false", "true"])
def test_a_mistyped_model_costs_no_earlier_call(model, mock):
    investigate(model)
    env = {"LLM_MODEL": "test-model-typo", "LLM_FALLBACK_TO_MOCK": mock}
    model.ask(model.error(404), question="call pid", flags=CONTINUE, env=env)
    follow_up(model)
    assert "call pid" in model.sent()


@only_streamed
@just(Anthropic)
def test_what_gave_way_in_one_request_comes_back_in_a_roomier_one(model):
    investigate(model)
    turns = [model.reply(calls=[("pid", {})]), model.reply("Brief.")]
    model.ask(*turns, flags=[*CONTINUE, "--context-tokens=1"])
    assert "a-clue" not in model.sent()
    follow_up(model)


@only_streamed
@just(OpenAi)
def test_the_stored_conversation_is_bounded(model, tmp_path):
    stored = tmp_path / "state/conversations/ask.json"
    investigate(model)
    document = json.loads(stored.read_text())
    document["conversation"]["messages"][0]["user"]["text"] = "x" * (4 << 20)
    stored.write_text(json.dumps(document))
    model.ask(model.reply("Newest."), flags=CONTINUE)
    assert stored.stat().st_size < 10_000 and "Newest." in stored.read_text()


def failed(model):
    said = model.reply("Half")
    error = {"error": {"type": "api_error", "code": "server_error", "message": "Oops."}}
    if isinstance(model, Anthropic):
        return Said(said.document | error, [*model.events(said.document)[:-1], error])
    if isinstance(model, OpenAi):
        return model.reply("Half", stop="error")
    return Said(said.document | error | {"status": "failed"})


def test_a_failed_try_is_paid_for(model):
    once, _ = model.ask(model.reply("Whole."), env=PRICES)
    report, trace = model.ask(failed(model), model.reply("Whole."), env=PRICES)
    assert (report["input_tokens"], report["output_tokens"], report["steps"]) == (2000, 100, 1)
    assert report["cost_usd"] == pytest.approx(2 * once["cost_usd"])
    assert values(trace.chats, "gen_ai.usage.input_tokens") == [1000, 1000]


@just(OpenAi)
def test_failed_tries_use_up_the_budget(model):
    said = failed(model)
    said.document["usage"] = {"prompt_tokens": 50_000, "completion_tokens": 4000}
    report, trace = model.ask(said, model.reply("Whole."), flags=["--token-budget=20000"])
    assert (report["termination_reason"], len(trace.chats)) == ("budget_exceeded", 1)


@only_streamed
@just(Anthropic, OpenAi)
def test_a_stream_that_ends_tidily_without_a_reason_is_no_answer(model):
    said = model.reply("It is safe to restart the")
    events = model.events(said.document)
    report, _ = model.ask(Said(said.document, [*events[:-3], events[-1]]), flags=["--retries=0"])
    assert report["termination_reason"] == "error" and "broke off" in report["answer"]
    assert report["input_tokens"] > 0
