"""Every accepted request is answered, and questions reach whoever made it."""

import os
import pty
import subprocess

import pytest
from support import BELLJAR, ERAS, MODERN, ROOT, environment, error_type, eventually, text
from support.unruly import limits

CONFORMANCE = (ROOT / "tests/guests/conformance/conformance.toml").read_text()
ENV = {"HARNESS_URL": "http://127.0.0.1:1"}
ASKING = "test_input_required_result_multi_round"


@pytest.mark.parametrize("era", ERAS)
def test_a_long_call_is_answered_after_the_end_of_input(folder, serve, era):
    folder.add("unruly")
    host = serve(era=era)
    ids = [host.start_call("unruly_sleep", {"milliseconds": 6000}) for _ in range(2)]
    assert host.close() == 0
    assert [error_type(host.replies[id]["result"]) for id in ids] == [None, None]


def test_answers_are_refused_by_a_tool_that_may_not_ask(folder, serve):
    folder.add("echo")
    params = {"name": "echo", "inputResponses": {"name": {"action": "accept"}}}
    error = serve(capabilities={"elicitation": {}}).request("tools/call", params)["error"]
    assert error["code"] == -32602 and "requestState" in error["message"]


def test_answers_with_no_state_count_only_for_what_the_tool_then_asks(folder, serve):
    folder.add("conformance", CONFORMANCE)
    host = serve(capabilities={"elicitation": {}}, env=ENV)
    name = "test_input_required_result_elicitation"
    [key] = host.call(name)["inputRequests"]
    answer = {"action": "accept", "content": {"name": "Ada"}}

    def call(answers):
        return host.request("tools/call", {"name": name, "inputResponses": answers})["result"]

    assert list(call({"other": answer})["inputRequests"]) == [key]
    assert "Ada" in text(call({key: answer, "other": answer}))


def test_call_answers_questions_on_a_terminal(folder):
    folder.add("conformance", CONFORMANCE)
    near, far = pty.openpty()
    os.write(near, b"Ada\ngreen\n")
    command = [BELLJAR, "call", ASKING, "--dir", folder]
    ran = subprocess.run(
        command, stdin=far, capture_output=True, text=True, env=environment(ENV), timeout=120
    )
    os.close(near)
    os.close(far)
    assert ran.returncode == 0, ran.stderr
    assert "Ada" in ran.stdout and "green" in ran.stdout
    piped = folder.call(ASKING, env=ENV)
    assert piped.returncode == 1 and "from a terminal" in piped.stderr


@pytest.mark.parametrize("era", ERAS)
def test_a_resource_update_reaches_its_subscriber(folder, serve, era):
    folder.add("released")
    host, uri = serve(era=era), "released://note"
    host.tools()
    if era == MODERN:
        host.start("subscriptions/listen", {"notifications": {"resourceSubscriptions": [uri]}})
    else:
        host.request("resources/subscribe", {"uri": uri})
    method = "notifications/resources/updated"
    eventually(lambda: host.call("released_greet") and host.heard(method))
    assert host.heard(method)[0]["params"]["uri"] == uri


def test_a_listed_tool_that_finds_nothing_gives_its_own_error(folder, serve):
    folder.add("released")
    result = serve().call("released_lost")
    assert error_type(result) == "tool_error" and "Unknown tool" not in text(result)


def test_calls_that_were_turned_away_are_no_loop(folder, serve):
    folder.add("unruly", limits(rate="1/1h"))
    folder.settings("[loops]\nrefuse_after = 3")
    host = serve()
    assert [error_type(host.call("unruly_ping")) for _ in range(8)] == [None] + ["rate_limited"] * 7
