"""Noticing an agent that goes in circles."""

import pytest
from support import error_type, text, wat
from support.tracing import IN_TRACE, calls, counter, in_trace

SYMBOLS = {"agent.tool.repeat": "=", "agent.tool.retry": "r", "agent.tool.cycle": "c"}


def marks(otlp):
    """A character for each call: its mark's symbol, or a dot."""
    return "".join(
        next((symbol for key, symbol in SYMBOLS.items() if span["attributes"].get(key)), ".")
        for span in calls(otlp)
    )


@pytest.fixture
def host(folder, serve, otlp):
    folder.add("echo")
    folder.write("any.wasm", wat.self_described({"run": {"type": "object"}}))
    return serve(env=otlp.env)


def say(host, letter, meta=None):
    """An upper-case letter is a call that fails."""
    return host.call("echo", {"text" if letter.islower() else "wrong": letter}, meta)


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("aaab", ".==."),
        ("AAAb", ".rr."),
        ("ababa", "...cc"),
        ("abcdabcd", ".......c"),
        ("abcdeabcde", ".........."),
    ],
)
def test_repeats_retries_and_cycles_are_marked_and_counted(host, otlp, letters, expected):
    for letter in letters:
        say(host, letter, IN_TRACE)
    host.close()
    assert marks(otlp) == expected
    for key, symbol in SYMBOLS.items():
        labels = {"gen_ai.tool.name": "echo", "belljar.repeat": key.rpartition(".")[2]}
        assert counter(otlp, "belljar.tool.repeats", labels) == expected.count(symbol)


def test_arguments_are_compared_by_meaning(host, otlp):
    for arguments in [{"a": 1, "b": [2]}, {"b": [2.0], "a": 1.0}, {"a": 2, "b": [1]}]:
        host.call("any_run", arguments)
    host.close()
    assert marks(otlp) == ".=."


def test_interleaved_traces_keep_their_own_histories(host, otlp):
    for trace, letter in ["1a", "1b", "2c", "2d", "1b", "2b", "1e", "2b"]:
        say(host, letter, in_trace(int(trace)))
    host.close()
    assert marks(otlp) == "....=..="


def test_a_client_that_starts_a_trace_per_call_is_still_caught(host, otlp):
    for trace in [1, 2, 3]:
        say(host, "a", in_trace(trace))
    host.close()
    assert marks(otlp) == ".=="


def test_two_runs_that_begin_alike_are_no_loop(host, otlp):
    for trace, letter in ["1a", "1b", "2a", "2b", "3a", "3b"]:
        say(host, letter, in_trace(int(trace)))
    host.close()
    assert marks(otlp) == "......"


def test_a_setting_refuses_a_loop_and_lets_another_call_through(folder, serve):
    folder.settings("[loops]\nrefuse_after = 3")
    folder.add("echo")
    host = serve()
    outcomes = [error_type(say(host, "a", IN_TRACE)) for _ in range(5)]
    assert outcomes == [None] * 3 + ["loop_detected"] * 2
    assert text(say(host, "b", IN_TRACE)) == "b"


def test_answering_input_required_is_no_repeat(folder, serve, otlp):
    folder.add("conformance", 'prefix = ""\nask = ["roots"]')
    host = serve(env=otlp.env, capabilities={"roots": {}})
    call = {"name": "test_input_required_result_list_roots", "arguments": {}}
    asked = host.result(host.start("tools/call", call, IN_TRACE))
    call["inputResponses"] = {key: {"roots": []} for key in asked["inputRequests"]}
    call |= {key: asked[key] for key in asked.keys() & {"requestState"}}
    assert host.result(host.start("tools/call", call, IN_TRACE))["resultType"] == "complete"
    host.close()
    assert marks(otlp) == ".."
