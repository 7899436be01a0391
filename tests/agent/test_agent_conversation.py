"""Follow-up questions, and what the agent is told of where it is."""

import hashlib
import json
import re
import stat
from datetime import UTC, datetime

import pytest
from agent_providers import KEY, Anthropic, OpenAi, Responses, just, only_streamed
from agent_support import agent, values
from support import eventually

CONTINUE = ["--continue"]
DROPPED = "[Dropped to make room"

pytestmark = only_streamed


def echoing(model, text, times=1):
    return model.reply(calls=[("echo", {"text": text, "times": times})])


def test_continue_follows_the_last_ask_in_a_trace_of_its_own(model):
    model.ask(model.reply("Forgotten."), question="Long ago?")
    first, one = model.ask(echoing(model, "a-clue"), model.reply("Verdict."), question="First?")
    second, two = model.ask(model.reply("More."), question="Second?", flags=CONTINUE)
    assert re.search(r"First\?.*a-clue.*Verdict\..*Second\?", model.sent())
    assert "Long ago" not in model.sent() and second["steps"] == 1 and one.id != two.id
    spans = [one.root, *one.chats, two.root, *two.chats]
    assert set(values(spans, "gen_ai.conversation.id")) == {first["conversation_id"]}


def test_a_question_that_was_stopped_can_be_followed(model):
    report, _ = model.ask(*[echoing(model, "again") for _ in range(4)])
    assert report["termination_reason"] == "loop_detected"
    report, _ = model.ask(model.reply("Now."), flags=CONTINUE)
    assert report["answer"] == "Now." and "[No answer: loop_detected]" in model.sent()


def test_another_model_or_other_tools_can_take_over(model):
    model.ask(echoing(model, "a-clue"), model.reply("Verdict."))
    model.ask(model.reply("Same."), flags=[*CONTINUE, "--allow=echo"])
    assert "a-clue" in model.sent()
    model.ask(model.reply("Other."), flags=CONTINUE, env={"LLM_MODEL": "test-model-2"})
    assert "Verdict." in model.sent() and "a-clue" not in model.sent()


def test_a_model_is_told_which_earlier_answers_were_the_mocks(model):
    model.ask(question="call pid", flags=["--mock=normal"])
    model.ask(model.reply("Live."), flags=CONTINUE)
    assert "[From the mock, which follows a script] pid returned" in model.sent()


@just(OpenAi)
def test_conversations_are_private_versioned_and_expire(model, tmp_path, peer):
    def refusal():
        return agent("ask", "--url", peer.url, "-c", "And?", env=model.env).stderr

    stored = tmp_path / "state/conversations/ask.json"
    model.ask(model.reply("Fine."), env={"AGENT_KEEP": "0s"})
    assert not stored.exists() and "no conversation to continue" in refusal()
    model.ask(model.reply("Fine."), question=f"Is {KEY} valid?")
    assert [stat.S_IMODE(it.stat().st_mode) for it in [stored, stored.parent]] == [0o600, 0o700]
    text = stored.read_text()
    assert json.loads(text)["version"] == 1 and KEY not in text
    stored.write_text(json.dumps(json.loads(text) | {"version": 2}))
    assert "another release" in refusal()
    stored.write_text(text[:100])
    assert "leave out --continue" in refusal()
    model.ask(model.reply("Fine."), env={"AGENT_KEEP": "1ms"})
    eventually(lambda: "expired" in refusal())
    assert not stored.exists()


@just(OpenAi)
def test_an_answer_is_given_although_it_cannot_be_stored(model, tmp_path):
    (tmp_path / "state").write_text("a file")
    report, _ = model.ask(model.reply("Fine."))
    assert report["exit"] == 0 and "cannot store the conversation" in report["stderr"]


def test_old_results_give_way_and_the_newest_stays(model):
    turns = [echoing(model, text, 2000) for text in ["one ", "two ", "six "]]
    report, _ = model.ask(*turns, model.reply("Done."), flags=["--context-tokens=6500"])
    assert report["answer"] == "Done." and DROPPED in model.sent()
    assert "one one" not in model.sent() and model.results() == [("six " * 2000, False)]


@just(Anthropic, Responses)
def test_earlier_questions_leave_most_of_the_budget_to_the_new_one(model):
    model.ask(echoing(model, "one ", 2000), model.reply("First verdict."))
    flags = [*CONTINUE, "--token-budget=4000"]
    model.ask(model.reply("Second verdict, " + "at length " * 300), flags=flags)
    assert "First verdict" in model.sent() and "one one" not in model.sent()
    model.ask(model.reply("Third."), flags=flags)
    assert "First verdict" not in model.sent() and "Second verdict" in model.sent()


def test_a_context_that_is_smaller_than_was_thought_costs_results_not_the_run(model):
    full = model.error(400, "This model's maximum context length is 4096 tokens.")
    turns = [echoing(model, text, 2000) for text in ["one ", "two "]]
    report, _ = model.ask(*turns, full, model.reply("Done."))
    assert report["answer"] == "Done." and DROPPED in model.sent()
    report, trace = model.ask(full)
    assert len(trace.chats) == 1 and "--max-result-chars" in report["answer"]


def test_it_is_told_the_time_and_the_zone(model):
    before = datetime.now(UTC).replace(microsecond=0)
    model.ask(model.reply("Fine."), env={"TZ": "Asia/Kolkata"})
    told = re.search(r"Asked at (\S+\+05:30), time zone Asia/Kolkata", model.sent())[1]
    assert before <= datetime.fromisoformat(told) <= datetime.now(UTC)


@just(Anthropic)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_teams_instructions_join_the_prompt_and_version_it(model, tmp_path, encoding):
    file = tmp_path / "team.md"
    file.write_text("Page Zoë first.", encoding=encoding)
    report, trace = model.ask(model.reply("Fine."), env={"AGENT_INSTRUCTIONS": file})
    system = model.bodies[0]["system"]
    assert system.startswith("You are sre-copilot") and system.endswith("\n\nPage Zoë first.")
    version = "v1+" + hashlib.sha256(file.read_bytes()).hexdigest()[:12]
    assert report["prompt_version"] == trace.totals["agent.prompt.version"] == version


@just(OpenAi)
def test_an_alert_can_be_piped(model, peer):
    alert = '{"alertname": "CheckoutSlow"}'
    model.ask(model.reply("Fine."), question="-", flags=["Why?"], input=alert + "\n")
    asked = model.bodies[0]["messages"][1]["content"]
    assert asked.split()[:3] == ["Why?", *alert.split()]
    for piped, words in [("", "empty"), ("x" * 300_000, "over 256 KiB")]:
        assert words in agent("ask", "--url", peer.url, "-", input=piped, env=model.env).stderr
    missing = agent("ask", "--url", peer.url, "--instructions=nope.md", "Hi", env=model.env)
    assert "nope.md" in missing.stderr and len(model.bodies) == 1
