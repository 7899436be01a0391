"""In a real terminal: chat, streaming, and questions for the person."""

import re
import subprocess
import termios
import threading
import time

import pytest
from agent_providers import KEY, OpenAi, Said, just, only_streamed
from agent_support import Trace, agent, ask, call, python_server, servers_file, values
from agent_terminal import CTRL_C, CTRL_D, LEFT, TOTALS, UP, Terminal


@pytest.fixture
def python(request, tmp_path):
    server = python_server(getattr(request, "param", "stdio"))
    return ["--servers", servers_file(tmp_path, peer=server)]


both_eras = pytest.mark.parametrize("python", ["stdio", "legacy"], indirect=True)


@only_streamed
def test_an_answer_is_shown_while_it_is_written_once_and_safely(model, peer):
    said = model.reply(f"Early words, then \x1b[2J and {KEY} and the very end.")
    events, go_on = model.events(said.document), threading.Event()
    pause = len(events) - 10
    model.script = [Said(said.document, [*events[:pause], go_on.wait, *events[pause:]])]
    with Terminal("ask", "--url", peer.url, "Hi", env=model.env) as terminal:
        terminal.expect("Early words")
        assert "very end" not in terminal.text
        go_on.set()
        terminal.expect(TOTALS)
    assert "\nEarly words, then \\u{1b}[2J and [redacted] and the very end.\n" in terminal.text
    assert terminal.text.count("Early") == 1 and KEY[:8] not in terminal.text


@only_streamed
@just(OpenAi)
def test_ctrl_c_ends_the_question_but_not_the_chat_or_its_servers(model, python, otlp):
    pid = model.reply(calls=[("pid", {})])
    model.script = [model.reply(calls=[("hang", {})]), pid, model.reply("Back."), model.reply("B.")]
    with Terminal("chat", *python, env=model.env) as terminal:
        terminal.ask("half typed" + CTRL_C)
        terminal.ask("Fist?" + LEFT * 3 + "r\r")
        server = terminal.expect(r"hanging in process (\d+)")[1]
        terminal.type(CTRL_C)
        assert terminal.expect(TOTALS)[1] == "error"
        terminal.ask(UP + "\r")
        assert terminal.expect(TOTALS)[1] == "completed"
        assert re.search(r"First\?.*interrupted.*First\?", model.sent())
        assert model.results() == [(server, False)] and "half typed" not in model.sent()
        terminal.ask("/new\r")
        terminal.ask("Other?\r")
        terminal.expect(TOTALS)
        assert "First?" not in model.sent()
        terminal.ask(CTRL_D)
        assert terminal.wait() == 0


def test_a_chat_that_is_ended_at_its_prompt_leaves_the_terminal_usable(python):
    with Terminal("chat", *python) as terminal:
        terminal.ask("")
        terminal.process.terminate()
        assert terminal.wait() == 0
        modes = termios.tcgetattr(terminal.theirs)[3]
        assert modes & termios.ECHO and modes & termios.ICANON


def test_a_chat_reads_a_pipe_and_goes_on_from_an_ask(python, tmp_path, otlp):
    env = otlp.env | {"BELLJAR_STATE_DIR": tmp_path}
    first = ask(call("echo", text="a"), *python, env=env)
    lines = f"{call('echo', text='b')}\n\n{call('echo', text='c')}\n"
    done = agent("chat", "--continue", *python, input=lines, env=env)
    assert done.returncode == 0 and re.findall("echo returned: (.)", done.stdout) == ["b", "c"]
    roots = [Trace(otlp, trace).root for _, trace in re.findall(TOTALS, done.stdout)]
    assert values(roots, "gen_ai.conversation.id") == [first["conversation_id"]] * 2


@only_streamed
@just(OpenAi)
@both_eras
def test_a_tools_question_goes_to_the_person_and_stops_the_clock(model, python):
    model.script = [model.reply(calls=[("survey", {})]), model.reply("Thanks.")]
    with subprocess.Popen(["echo", "An alert"], stdout=subprocess.PIPE) as alert:
        flags = [*python, "--tool-timeout=3s"]
        with Terminal("ask", *flags, "-", env=model.env, stdin=alert.stdout) as terminal:
            terminal.expect(
                r"peer asks:\n  \| How many\?\\u\{1b\}\[2J\n.*Pods \[a whole number\]: "
            )
            time.sleep(3.2)
            for keys, then in [
                ("many", "Expected a whole number.*Pods"),
                ("11", "at most 10.*Pods"),
                ("3", r"Zone \[one of east, west\]: "),
                ("north", "Expected one of"),
                ("west", r"Drain \[y or n; default true; optional\]: "),
                ("", TOTALS),
            ]:
                terminal.type(keys + "\r")
                terminal.expect(then)
    assert model.results() == [("3 west True", False)] and "How many" not in model.sent()


def test_a_question_can_be_declined_and_is_not_answered_in_advance(python):
    with Terminal("ask", *python, "call survey") as terminal:
        terminal.type("3\rwest\r\r")
        terminal.expect(r"Pods \[a whole number\]: ")
        terminal.type(CTRL_D)
        terminal.expect("survey returned: decline")


@both_eras
def test_ctrl_c_takes_a_question_back_so_that_it_reads_no_later_keys(python):
    with Terminal("chat", *python) as terminal:
        terminal.ask("call survey\r")
        terminal.expect(r"Pods \[a whole number\]: ")
        terminal.type(CTRL_C)
        terminal.expect(TOTALS)
        terminal.ask(call("echo", text="next") + "\r")
        terminal.expect("echo returned: next")
    assert "(not answered)" in terminal.text


def test_without_a_terminal_servers_are_offered_no_elicitation(python):
    assert ask("call can_ask", *python)["answer"] == "can_ask returned: False"
    for flags, offered in [([], True), (["--no-input"], False)]:
        with Terminal("ask", *python, *flags, "call can_ask") as terminal:
            terminal.expect(f"can_ask returned: {offered}")


def test_a_wait_for_an_operator_is_announced_and_stops_the_clock(python):
    report = ask(call("held", seconds=3.5), *python, "--tool-timeout=3s", "--quiet")
    assert report["answer"] == "held returned: approved"
    assert report["stderr"].count("holding a call for an operator. Waiting for approval a1") == 1
