"""The ways in which servers cut a Chat Completions reply into pieces."""

import pytest
from agent_providers import OpenAi, Said, just, only_streamed

pytestmark = [only_streamed, just(OpenAi)]


def stream(*deltas):
    choices = [*({"delta": it} for it in deltas), {"finish_reason": "stop"}]
    return Said({}, [*({"choices": [it]} for it in choices), "[DONE]"])


def piece(arguments, name=None, **more):
    return {"index": 0, "function": {"name": name, "arguments": arguments}} | more


def parts(*texts):
    return [{"type": "text", "text": it} for it in texts]


@pytest.mark.parametrize(
    "contents",
    [
        ["Do not ", parts("restart it.")],
        [parts("Do not "), "restart", parts(" it", ".")],
        ["", parts("Do ", "not "), "", [], "restart it."],
        ["Do not restart it.", []],
    ],
)
def test_text_and_parts_may_mix(model, contents):
    report, _ = model.ask(stream(*({"content": it} for it in contents)))
    assert report["answer"] == "Do not restart it."


A, B = '{"text": "a"}', '{"text": "b"}'


@pytest.mark.parametrize(
    ("chunks", "echoed"),
    [
        ([[piece(None, "echo", id="x"), piece(A[:7])], [piece(A[7:])]], "a"),
        ([[piece(A, "echo")], [piece(B, "echo")]], "ab"),
        ([[piece(A, "echo"), piece(B, "echo")]], "ab"),
        ([[piece({"text": "a"}, "echo")], [piece({"text": "b"}, "echo")], [piece("")]], "ab"),
        ([[piece(it, "echo")] for it in [A[:7], A[7:], B[:7], B[7:], ""]], "ab"),
    ],
)
def test_calls_that_all_have_the_number_0(model, chunks, echoed):
    model.ask(stream(*({"tool_calls": it} for it in chunks)), model.reply("Done."))
    assert model.results() == [(it, False) for it in echoed]
