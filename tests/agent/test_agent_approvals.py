"""The host's held writes, decided by the person at the agent's terminal or by an operator."""

import json
import time

import pytest
from agent_providers import only_streamed
from agent_support import HERE, Trace, call, values
from agent_terminal import CTRL_C, CTRL_D, TOTALS, Terminal
from support import AGENT, ROOT, Process, belljar, eventually
from support.unruly import allow

RESTART = "ops_restart_service"


@pytest.fixture
def ops(folder, upstream):
    """The shop's operations API as `add` leaves it, with `upstream` behind it."""
    source = f"openapi:{ROOT}/demo/ops/ops.openapi.json"
    done = belljar("add", source, "--name=ops", "--base-url", upstream.url, "--dir", folder)
    assert done.returncode == 0, done.stderr
    return ["--tools", folder]


def writes(upstream):
    return [it.path for it in upstream.requests if it.path.endswith("/restart")]


@only_streamed
def test_a_chat_of_three_questions_approves_one_write_and_declines_another(
    model, ops, upstream, otlp
):
    def restart(service):
        return model.reply(calls=[(RESTART, {"service": service})])

    model.script = [model.reply("Payments is slow.")]
    model.script += [restart("payments"), model.reply("Restarted.")]
    model.script += [restart("cart"), model.reply("Left alone.")]
    with Terminal("chat", *ops, env=model.env) as terminal:
        terminal.ask("What is wrong?\r")
        traces = [terminal.expect(r"Payments is slow\..*?" + TOTALS)[2]]
        for service, key, answer in [("payments", "y", "Restarted"), ("cart", "n", "Left alone")]:
            terminal.ask(f"Restart {service}.\r")
            terminal.expect(rf"belljar asks:.*POST \S+/services/{service}/restart.*\[y/N\] ")
            assert f"/services/{service}/restart" not in writes(upstream)
            terminal.type(f"{key}\r")
            traces.append(terminal.expect(f"{answer}.*?{TOTALS}")[2])
        terminal.ask(CTRL_D)
        assert terminal.wait() == 0
    assert writes(upstream) == ["/services/payments/restart"] and model.broken_rules == []
    assert "What is wrong?" in model.sent() and "Accept?" not in model.sent()
    traces = [Trace(otlp, it) for it in traces]
    assert [values(it.calls, "error.type") for it in traces] == [[], [None], ["declined"]]
    [conversation] = set(values([it.root for it in traces], "gen_ai.conversation.id"))
    assert conversation and len({it.id for it in traces}) == 3


def test_ctrl_c_or_enter_at_an_approval_sends_nothing(ops, upstream):
    with Terminal("chat", *ops) as terminal:
        for key, ending in [(CTRL_C, "error"), ("\r", "completed")]:
            terminal.ask(call(RESTART, service="cart") + "\r")
            terminal.expect(r"\[y/N\] ")
            terminal.type(key)
            assert terminal.expect(TOTALS)[1] == ending
        terminal.ask(CTRL_D)
        assert terminal.wait() == 0
    assert writes(upstream) == []


def test_without_a_terminal_a_write_waits_for_an_operator_off_the_clock(ops, folder, upstream):
    question = call(RESTART, service="cart")
    with Process([AGENT, "ask", "--json", *ops, "--tool-timeout=3s", question], cwd=HERE) as asking:
        asking.says("holding a call for an operator")
        [held] = eventually(
            lambda: json.loads(belljar("approvals", "--json", "--dir", folder).stdout)
        )
        time.sleep(3.2)
        assert writes(upstream) == []
        assert belljar("approve", held["id"], "--dir", folder).returncode == 0
        [made] = json.load(asking.process.stdout)["tool_calls"]
    assert made["status"] == "ok" and writes(upstream) == ["/services/cart/restart"]


def test_each_held_write_of_one_call_is_announced(folder, upstream):
    folder.add("writer", allow(upstream.url, 'methods = ["POST"]', 'approve = "operator"'))
    question = call("writer_post", url=f"{upstream.url}/restart", body="now", times=2)
    with Process([AGENT, "ask", "--json", "--tools", folder, question], cwd=HERE) as asking:
        for _ in range(2):
            [held] = eventually(
                lambda: json.loads(belljar("approvals", "--json", "--dir", folder).stdout)
            )
            asking.says(f"holding a call for an operator. Waiting for approval {held['id']}")
            assert belljar("approve", held["id"], "--dir", folder).returncode == 0
        assert json.load(asking.process.stdout)["termination_reason"] == "completed"
    assert len(writes(upstream)) == 2
