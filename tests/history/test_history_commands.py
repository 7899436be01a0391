"""`belljar calls` and `belljar trace`, on what real hosts left behind."""

import json
from contextlib import closing
from http.client import HTTPConnection

from support import DEADLINE, LEGACY, MODERN, Folder, eventually
from support.protocol import modern_meta
from support.tracing import IN_TRACE, PARENT, TRACE


def call_as(host, caller, tool, **arguments):
    params = {"name": tool, "arguments": arguments, "_meta": modern_meta(None)}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Authorization": f"Bearer {caller}-0123456789abcdef",
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
    }
    with closing(HTTPConnection(host.base.removeprefix("http://"), timeout=DEADLINE)) as connection:
        connection.request("POST", "/mcp", json.dumps(message), headers)
        connection.getresponse().read()


def test_who_called_what_and_why_it_failed(folder, serve_http, state, upstream):
    folder.settings(
        '[callers.alice]\ntoken = "${ALICE}"\n'
        '[callers.bob]\ntoken = "bob-0123456789abcdef"\ntools = ["unruly_f*", "unruly_complain"]'
    )
    folder.add("unruly", '[env]\nREGION = "${REGION}"')
    host = serve_http(env=state.env | {"ALICE": "alice-0123456789abcdef", "REGION": "north"})
    call_as(host, "alice", "unruly_ping")
    call_as(host, "bob", "unruly_fetch", url=f"{upstream.url}/admin?key=hunter2")
    call_as(host, "bob", "unruly_complain", message="late")
    call_as(host, "bob", "unruly_ping")
    call_as(host, "alice", "no_such_tool")
    host.terminate()

    def listed(*flags):
        return [(it["caller"], it["tool"], it["outcome"]) for it in state.calls(*flags)]

    # None of the variables that the host needed is set here.
    everything = [
        ("alice", None, "not_found"),
        ("bob", "unruly_ping", "forbidden"),
        ("bob", "unruly_complain", "tool_error"),
        ("bob", "unruly_fetch", "denied"),
        ("alice", "unruly_ping", "ok"),
    ]
    assert listed() == listed("--dir", folder) == listed("--since", "1d") == everything
    assert listed("--caller", "bob") == everything[1:4]
    assert listed("--failed") == everything[:4]
    assert listed("--tool", "unruly_ping", "--caller", "alice") == everything[4:]
    assert listed("--until", "1d") == listed("--since", "2999-01-01") == []
    assert listed("--limit", "2") == everything[:2]
    assert "--limit" in state.run("calls", "--limit", "2").stderr

    [denied] = state.calls("--tool", "unruly_fetch")
    assert [it["what"] for it in denied["denials"]] == [f"GET {upstream.url}/admin"]
    table = state.run("calls").stdout
    assert f"denied: GET {upstream.url}/admin\n" in table
    assert "tool_error: upstream-timeout\n" in table
    assert f"Denied: unruly: GET {upstream.url}/admin\n" in state.trace(denied["id"])


def test_a_trace_is_found_by_either_id_or_its_start(folder, serve, state):
    folder.add("traced")
    host = serve(env=state.env, era=LEGACY)
    host.tools()
    host.call("traced_nested")
    host.close()
    [call] = state.calls()
    drawn = state.trace(call["trace_id"])
    for shown in ["tools/call traced_nested", "    inner", "event cache.miss", "inside inner"]:
        assert shown in drawn
    assert "This trace is" not in drawn
    for id in [call["id"], call["id"][:8], call["trace_id"][:20].upper()]:
        assert state.trace(id) == drawn
    spans = json.loads(state.run("trace", call["id"], "--json").stdout)["spans"]
    assert [span["depth"] for span in spans] == [0, 1, 2, 2]


def test_a_call_that_was_not_sampled_still_has_its_row(folder, serve, state):
    folder.add("unruly")
    host = serve(env=state.env)
    host.call("unruly_fail", {"message": "no"}, {"traceparent": f"00-{TRACE}-{PARENT}-00"})
    host.close()
    [call] = state.calls()
    assert (call["trace_id"], call["outcome"]) == (TRACE, "tool_error")
    for shown in ["tools/call unruly_fail", "ERROR tool_error", "not sampled"]:
        assert shown in state.trace(TRACE)


def test_a_call_whose_caller_sent_no_spans_is_marked_partial(folder, serve, state):
    folder.add("echo")
    host = serve(env=state.env)
    host.call("echo", {"text": "hi"}, IN_TRACE)
    eventually(state.calls)
    assert "This trace is partial" in state.trace(TRACE)


def test_each_folder_has_its_own_history_and_all_are_listed(folder, state, tmp_path):
    other = Folder(tmp_path / "other")
    for each, stem in [(folder, "first"), (other, "second")]:
        each.add("unruly", stem=stem)
        assert each.call(f"{stem}_ping", env=state.env).returncode == 0
    assert [(it["tool"], it["folder"]) for it in state.calls()] == [
        ("second_ping", str(other)),
        ("first_ping", str(folder)),
    ]
    (tmp_path / "link").symlink_to(folder.path)
    assert [it["tool"] for it in state.calls("--dir", tmp_path / "link")] == ["first_ping"]


def test_nothing_found_and_bad_input_are_explained(state, tmp_path):
    assert state.calls() == []
    assert "No such call" in state.run("calls").stdout
    for arguments, advice in [
        (["trace", TRACE], "no call or trace has"),
        (["trace", "4bf"], "hexadecimal"),
        (["calls", "--since", "yesterday"], "such as 90m"),
        (["calls", "--dir", tmp_path / "typo"], "there is no folder"),
    ]:
        refused = state.run(*arguments)
        assert (refused.returncode != 0, advice in refused.stderr) == (True, True), refused.stderr


def test_what_a_tool_prints_stays_text_and_still_reaches_stderr(folder, state):
    folder.add("unruly")
    called = folder.call("unruly_print", {"text": "red \x1b[31m"}, env=state.env)
    assert r"[unruly] red \u{1b}[31m" in called.stderr
    assert r"red \u{1b}[31m" in state.trace(state.calls()[0]["id"])


def test_one_folder_s_damaged_history_hides_no_other_s(folder, state, tmp_path):
    folder.add("echo")
    folder.call("echo", {"text": "lost"}, env=state.env)
    where = "SELECT rootpage FROM sqlite_schema WHERE name = 'entries'"
    damaged, [(page,)] = state.database(), state.sql(where)
    with damaged.open("r+b") as file:
        file.seek((page - 1) * 8192)
        file.write(b"\xff" * 8192)
    assert "delete its folder" in state.run("calls").stderr and state.run("calls").returncode == 1

    other = Folder(tmp_path / "other")
    other.add("echo")
    other.call("echo", {"text": "kept"}, env=state.env)
    [call] = state.calls()
    assert call["folder"] == str(other.path) and "echo" in state.trace(call["id"])
    assert state.run("calls").stderr.count(f"left out {damaged}") == 1
    assert state.run("calls", "--dir", folder.path).returncode == 1
