"""The stdio transport: both eras, untidy lines, and how a session ends."""

import json
import socket
import subprocess

import pytest
from support import DEADLINE, ERAS, LEGACY, belljar, error_type, eventually, text
from support.protocol import modern_meta
from support.unruly import allow, assert_serves

both_eras = pytest.mark.parametrize("era", ERAS)


def call_line(id, tool, **arguments):
    params = {"name": tool, "arguments": arguments, "_meta": modern_meta()}
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})


def assert_echoes(host):
    assert text(host.call("echo", {"text": "still here"})) == "still here"


@pytest.mark.parametrize("era", [*ERAS, "2025-06-18", "2025-03-26", "2024-11-05"])
def test_a_dropped_component_is_listed_and_called(folder, serve, era):
    folder.add("echo")
    host = serve(era=era)
    assert host.tools()["echo"]["inputSchema"]["required"] == ["text"]
    assert text(host.call("echo", {"text": "héllo\n🌍"})) == "héllo\n🌍"
    assert host.close() == 0


def test_a_call_during_a_cold_start_waits_outside_its_timeout(folder, serve, tmp_path):
    folder.add("traced", '[limits]\ntimeout = "500ms"')
    host = serve(env={"BELLJAR_CACHE_DIR": tmp_path / "cold"})
    assert error_type(host.call("traced_nested")) is None


def test_the_first_list_waits_for_compiling(folder, serve, tmp_path):
    folder.add("echo")
    folder.add("unruly")
    host = serve(era=LEGACY, env={"BELLJAR_CACHE_DIR": tmp_path / "cold"})
    assert {"echo", "unruly_ping"} <= host.tools().keys()


@pytest.mark.parametrize("ending", ["\n", ""])
def test_calls_in_flight_are_answered_after_the_end_of_input(folder, ending):
    folder.add("unruly")
    lines = [call_line(1, "unruly_sleep", milliseconds=300), call_line(2, "unruly_ping")]
    served = belljar("serve", folder, input="\n".join(lines) + ending)
    replies = {
        reply["id"]: reply["result"] for reply in map(json.loads, served.stdout.splitlines())
    }
    assert served.returncode == 0
    assert (error_type(replies[1]), text(replies[2])) == (None, "pong")


def test_a_file_serves_as_input_and_as_output(folder, serve, tmp_path):
    folder.add("echo")
    (tmp_path / "in").write_text(call_line(1, "echo", text="filed") + "\n")
    with open(tmp_path / "in") as stdin, open(tmp_path / "out", "w") as stdout:
        assert serve(stdin=stdin, stdout=stdout).wait() == 0
    assert text(json.loads((tmp_path / "out").read_text())["result"]) == "filed"


def test_sockets_serve_as_stdio_as_they_do_under_node(folder, serve):
    folder.add("echo")
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile() as replies:
        serve(stdin=theirs, stdout=theirs)
        ours.settimeout(DEADLINE)
        ours.sendall(call_line(1, "echo", text="over a socket").encode() + b"\n")
        assert text(json.loads(replies.readline())["result"]) == "over a socket"


@both_eras
@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"not json", -32700),
        (b'{"jsonrpc": "2.0", "id": 99, "method": ', -32700),
        (b"\xff\xfe{}", -32700),
        (b"42", -32600),
        (b'{"jsonrpc": "2.0"}', -32600),
        (b"[]", -32600),
    ],
)
def test_a_bad_line_gets_an_error_and_the_session_goes_on(folder, serve, era, line, code):
    folder.add("echo")
    host = serve(era=era)
    host.write(line + b"\n")
    assert host.reply(None)["error"]["code"] == code
    assert_echoes(host)


def test_blank_lines_crlf_and_a_bom_are_fine(folder, serve):
    folder.add("echo")
    host = serve()
    host.write(f"\ufeff{call_line('a', 'echo', text='1')}\r\n\r\n\n  \t\n".encode())
    for piece in f"{call_line('b', 'echo', text='2')}\r\n":
        host.write(piece.encode())
    assert [text(host.result(id)) for id in "ab"] == ["1", "2"]
    assert host.close() == 0
    assert len(host.messages) == 2


def test_a_request_past_the_size_limit_is_refused(folder, serve):
    folder.add("echo")
    host = serve()
    host.start_call("echo", {"text": "x" * (17 << 20)})
    refusal = host.until(lambda: next(iter(host.messages), None))
    assert "16 MiB" in refusal["error"]["message"]
    assert text(host.call("echo", {"text": "x" * (3 << 20)})) == "x" * (3 << 20)


@pytest.mark.parametrize("depth", [200, 200_000])
def test_a_request_past_the_nesting_limit_is_refused(folder, serve, depth):
    folder.add("echo")
    host = serve()
    line = call_line("deep", "echo", text="NEST").replace('"NEST"', "[" * depth + "]" * depth)
    host.write(line.encode() + b"\n")
    assert "128" in host.until(lambda: next(iter(host.messages), None))["error"]["message"]
    assert_echoes(host)


@both_eras
def test_unknown_tools_and_methods_are_protocol_errors(folder, serve, era):
    folder.add("echo")
    host = serve(era=era)
    unknown = host.reply(host.start_call("ecko"))["error"]
    assert unknown["code"] == -32602
    assert "ecko" in unknown["message"]
    assert host.request("tools/paint")["error"]["code"] == -32601
    assert host.request("tools/call", {"name": "echo", "arguments": [1]})["error"]["code"] == -32602
    assert host.request("tools/call", {})["error"]["code"] == -32602
    assert_echoes(host)


def test_what_a_tool_prints_never_reaches_stdout(folder, serve):
    folder.add("unruly")
    host = serve()
    forged = json.dumps({"jsonrpc": "2.0", "id": "forged", "result": {}})
    assert error_type(host.call("unruly_print", {"text": forged})) is None
    assert host.close() == 0
    assert len(host.messages) == 1


def test_many_calls_in_flight_each_get_their_own_reply(folder, serve):
    folder.add("echo")
    host = serve()
    ids = [host.start_call("echo", {"text": str(number)}) for number in range(500)]
    assert [text(host.result(id)) for id in ids] == [str(number) for number in range(500)]


@both_eras
def test_cancelling_stops_the_work_and_nothing_is_sent_after(folder, serve, era):
    folder.add("unruly", '[limits]\nconcurrency = 1\ntimeout = "1h"')
    host = serve(era=era)
    assert_serves(host)
    for tool, arguments in [("spin", {}), ("sleep", {"milliseconds": 3_600_000})]:
        stuck = host.start_call(f"unruly_{tool}", arguments)
        host.request("tools/list")
        host.cancel(stuck)
        assert_serves(host)
        assert stuck not in host.replies


def test_the_host_exits_with_a_tool_still_spinning(folder, serve):
    folder.add("unruly", '[limits]\ntimeout = "1h"')
    host = serve()
    host.start_call("unruly_spin")
    assert_serves(host)
    assert host.terminate() == 0


def test_the_host_exits_when_its_client_has_gone_with_a_tool_still_spinning(folder, serve):
    folder.add("unruly", '[limits]\ntimeout = "1h"')
    with subprocess.Popen(["head", "-n", "1"], stdin=subprocess.PIPE) as client:
        host = serve(stdout=client.stdin)
        host.start_call("unruly_spin")
        host.start_call("unruly_ping")
        client.stdin.close()
    assert host.close() == 0


def test_the_host_exits_when_nobody_reads_its_replies_any_more(folder, serve):
    folder.add("unruly", '[limits]\ntimeout = "1h"')
    with subprocess.Popen(["head", "-n", "1"], stdin=subprocess.PIPE) as client:
        host = serve(stdout=client.stdin)
        host.start_call("unruly_spin")
        host.start_call("unruly_ping")
    host.start_call("unruly_ping")
    assert host.wait() == 0


def test_a_client_that_stops_reading_is_no_longer_read_from(folder, serve):
    folder.add("echo")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        serve(stdin=theirs, stdout=theirs)
        ours.sendall(call_line(0, "echo", text="loaded").encode() + b"\n")
        assert b"loaded" in ours.recv(4096)
        ours.settimeout(3)
        with pytest.raises(TimeoutError):
            for id in range(1, 400):
                ours.sendall(call_line(id, "echo", text="x" * (1 << 20)).encode() + b"\n")


def test_an_undrained_stderr_delays_nothing(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        host = serve(stderr=theirs)
        for number in range(300):
            host.call("unruly_print", {"text": "x" * 1000, "times": 20, "stderr": True})
            host.call("unruly_shrug", {"url": f"https://127.0.0.1:{upstream.port}/{number}"})
        assert_serves(host)
        host.process.stdin.close()
        eventually(lambda: host.process.poll() == 0)


def test_an_answer_to_nothing_does_not_end_the_session(folder, serve):
    folder.add("echo")
    host = serve()
    host.send({"id": "stray", "result": {}})
    assert_echoes(host)


@both_eras
def test_a_known_method_with_bad_params_says_so(folder, serve, era):
    error = serve(era=era).request("resources/read", {"url": "notes://1"})["error"]
    assert error["code"] == -32602 and "resources/read" in error["message"]
