"""The calling client's user decides, in both eras."""

import os
import pty
import subprocess
import time

import pytest
from approvals_client import Asked
from support import BELLJAR, ERAS, LEGACY, environment, error_type, eventually, text
from support.approvals import ACCEPT, ASKS, DECLINE, decide, held
from support.protocol import CLIENT
from support.unruly import limits, mount

both_eras = pytest.mark.parametrize("era", ERAS)


@both_eras
def test_each_write_is_shown_and_sent_once(writer, serve, upstream, era):
    arguments = writer() | {"times": 2, "body": "a\x1b[2Jb"}
    call = Asked(serve(era=era, capabilities=ASKS), "writer_post", arguments)
    for sent in range(2):
        question = call.question()
        assert question["requestedSchema"]["properties"] == {}
        assert len(upstream.requests) == sent
        call.answer(ACCEPT)
        request = eventually(lambda sent=sent: upstream.requests[sent:])[0]
        key = request.headers["X-Key"]
        assert request.body == f"a\x1b[2Jb {key}".encode()
        for shown in ["writer_post", f"POST {arguments['url']}", f"x-key: {key}", f"[2Jb {key}"]:
            assert shown in question["message"]
        assert "\x1b" not in question["message"] and "host-only" not in question["message"]
    assert text(call.result()) == "sent 2" and len(upstream.requests) == 2


@both_eras
@pytest.mark.parametrize("answer", [DECLINE, {"action": "cancel"}])
def test_after_a_decline_nothing_is_sent_or_asked(writer, serve, upstream, era, answer):
    arguments = writer() | {"times": 3}
    call = Asked(serve(era=era, capabilities=ASKS), "writer_post", arguments)
    call.answer(answer)
    assert error_type(call.result()) == "declined" and "Not done: POST" in text(call.result())
    assert upstream.requests == []


def test_a_client_that_initializes_again_is_asked_as_it_now_can_be(writer, serve, upstream):
    arguments, host = writer(), serve(era=LEGACY)
    assert error_type(host.call("writer_post", arguments | {"times": 0})) is None
    hello = {"protocolVersion": LEGACY, "capabilities": ASKS, "clientInfo": CLIENT}
    host.result(host.start("initialize", hello))
    call = Asked(host, "writer_post", arguments)
    call.answer(ACCEPT)
    assert text(call.result()) == "sent 1"


def test_an_approval_cannot_be_reused_moved_forged_or_given_in_advance(writer, serve, upstream):
    # A tool that may not ask refuses all answers in advance, before they could be looked at.
    arguments = writer(before='ask = ["elicitation"]')
    host = serve(capabilities=ASKS)
    first, second = Asked(host, "writer_post", arguments), Asked(host, "writer_post", arguments)
    retry, other = first.retry(ACCEPT), second.retry(ACCEPT)
    for wrong in [
        retry | {"arguments": arguments | {"body": "payments"}},
        retry | {"requestState": retry["requestState"][:-4] + "AAAA"},
    ]:
        assert host.request("tools/call", wrong)["error"]["code"] == -32602
    early = host.request("tools/call", first.params | {"inputResponses": retry["inputResponses"]})
    assert early["result"]["resultType"] == "input_required"
    moved = host.request("tools/call", other | {"inputResponses": retry["inputResponses"]})
    assert error_type(moved["result"]) == "declined" and upstream.requests == []

    assert text(host.request("tools/call", retry)["result"]) == "sent 1"
    assert "not waiting" in host.request("tools/call", retry)["error"]["message"]
    assert len(upstream.requests) == 1


@both_eras
def test_a_tools_own_question_cannot_pass_for_an_approval(writer, serve, upstream, era):
    url = writer(before='ask = ["elicitation"]')["url"]
    call = Asked(serve(era=era, capabilities=ASKS), "writer_pretend", {"url": url})
    assert call.question()["message"].startswith("The tool writer_pretend asks this itself")
    call.answer(ACCEPT)
    assert "not harmless" in call.question()["message"] and upstream.requests == []
    call.answer(DECLINE)
    assert error_type(call.result()) == "declined" and upstream.requests == []


@pytest.mark.parametrize("padding", [" " * 5000, "\n" * 100])
def test_what_cannot_be_shown_whole_goes_to_the_operator(writer, folder, serve, padding):
    arguments = writer() | {"body": f"{padding}the catch"}
    call = Asked(serve(capabilities=ASKS), "writer_post", arguments)
    write = held(folder)
    assert arguments["body"] in write["details"]
    decide(write["id"], "approve")
    assert text(call.result()) == "sent 1"


@both_eras
def test_waiting_spends_no_timeout_timer_or_turn(writer, serve, era):
    arguments = writer(after=limits(timeout="3s", concurrency=1))
    host = serve(era=era, capabilities=ASKS)
    call = Asked(host, "writer_post", arguments)
    call.question()
    assert text(host.call("writer_post", arguments | {"times": 0})) == "sent 0"
    time.sleep(3.5)
    call.answer(ACCEPT)
    assert text(call.result()) == "sent 1"


@both_eras
def test_a_late_approval_sends_nothing(writer, folder, serve, upstream, era):
    arguments = writer()
    folder.settings('[approvals]\ntimeout = "300ms"')
    call = Asked(serve(era=era, capabilities=ASKS), "writer_post", arguments)
    call.question()
    time.sleep(1.5)
    call.answer(ACCEPT)
    assert error_type(call.result()) == "declined" and "nobody answered" in text(call.result())
    assert upstream.requests == []


@both_eras
def test_a_call_is_approved_before_it_runs(folder, serve, tmp_path, era):
    (data := tmp_path / "data").mkdir()
    folder.add("unruly", mount(data, write=True) + "[tools.write]\napprove = true")
    host, arguments = serve(era=era, capabilities=ASKS), {"path": "/data/a", "text": "hello"}
    for answer, outcome in [(DECLINE, "declined"), (ACCEPT, None)]:
        call = Asked(host, "unruly_write", arguments)
        assert '"text": "hello"' in call.question()["message"] and not (data / "a").exists()
        call.answer(answer)
        assert error_type(call.result()) == outcome
    assert (data / "a").read_text() == "hello"


@pytest.mark.parametrize(("typed", "code", "sent"), [(b"y\n", 0, 1), (b"\n", 1, 0)])
def test_call_asks_on_the_terminal(writer, folder, upstream, typed, code, sent):
    arguments = writer()
    near, far = pty.openpty()
    os.write(near, typed)
    given = f'{{"url": "{arguments["url"]}", "body": "checkout"}}'
    command = [BELLJAR, "call", "writer_post", given, "--dir", folder]
    ran = subprocess.run(
        command, stdin=far, capture_output=True, text=True, env=environment(), timeout=120
    )
    os.close(near)
    os.close(far)
    assert f"POST {arguments['url']}" in ran.stderr
    assert (ran.returncode, len(upstream.requests)) == (code, sent)


def test_decisions_are_on_the_record(writer, folder, serve, otlp):
    arguments = writer()
    folder.settings('[approvals]\ntimeout = "4s"')
    host = serve(era=LEGACY, capabilities=ASKS, env=otlp.env)
    for answer in [ACCEPT, DECLINE, None]:
        call = Asked(host, "writer_post", arguments)
        if answer:
            call.answer(answer)
        call.result()
    assert host.close() == 0

    decided = [
        {"belljar.decision": it, "belljar.approver": "client"} for it in ["approved", "declined"]
    ]
    expected = [*decided, {"belljar.decision": "expired"}]
    spans = [span for span in otlp.spans() if span["name"] == "tools/call writer_post"]
    events = [
        it["attributes"]
        for span in spans
        for it in span["events"]
        if it["name"] == "belljar.approval"
    ]
    assert events == expected
    waited = spans[2]["attributes"]
    assert waited["belljar.run.duration"] < 4 <= waited["belljar.approval.duration"]
    audits = [log["attributes"] for log in otlp.logs() if log["event_name"] == "belljar.audit"]
    assert all(want.items() <= got.items() for want, got in zip(expected, audits, strict=True))
    counted = {
        it["attributes"]["belljar.decision"]: it["point"].as_int
        for it in otlp.metrics()
        if it["name"] == "belljar.tool.approvals"
        and it["attributes"]["gen_ai.tool.name"] == "writer_post"
    }
    assert counted == {"approved": 1, "declined": 1, "expired": 1}


def test_the_rounds_of_one_call_share_an_id(writer, serve, otlp):
    url = writer(before='ask = ["elicitation"]')["url"]
    host = serve(capabilities=ASKS, env=otlp.env)
    call = Asked(host, "writer_pretend", {"url": url})
    call.answer(ACCEPT)
    call.answer(ACCEPT)
    assert text(call.result()) == "sent 1" and host.close() == 0
    first, second = (
        it["attributes"]["belljar.call.id"]
        for it in otlp.spans()
        if it["name"].startswith("tools/call")
    )
    assert first == second


@pytest.mark.parametrize("change", ["manifest", "removal"])
def test_a_call_that_waited_for_an_answer_does_not_outlive_its_grant(
    writer, folder, serve, upstream, change
):
    asking = 'ask = ["elicitation"]'
    url = writer("false", before=asking)["url"]
    host = serve(era=LEGACY, capabilities=ASKS)
    call = Asked(host, "writer_pretend", {"url": url})
    call.question()

    if change == "manifest":
        folder.write("writer.toml", f'{asking}\nonly = ["pretend"]')
    else:
        (folder / "writer.wasm").unlink()
    eventually(lambda: "writer_post" not in host.tools())
    call.answer(ACCEPT)

    assert "changed meanwhile" in host.reply(call.id)["error"]["message"]
    assert upstream.requests == []
