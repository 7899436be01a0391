"""Callers, sessions and policy in front of a remote server, and a server that fails."""

import itertools
import json
import threading

import pytest
from remote_support import EVENTS, added, event, over_http, result, saying
from support import LEGACY, Reply, belljar, error_type, eventually, text
from support.tracing import IN_TRACE, TRACE

ALICE, BOB = "alice-0123456789abcdef", "bob-0123456789abcdef"
CALLERS = f'[callers.alice]\ntoken = "{ALICE}"\n[callers.bob]\ntoken = "{BOB}"\n'


def session_of(host, token, tool="far_look"):
    return text(over_http(host, token, "tools/call", name=tool)["result"])


def test_callers_share_no_session_and_their_tokens_stay_here(folder, mock, serve_http):
    added(folder, mock.url)
    folder.settings(CALLERS)
    host = serve_http()
    alice, bob = session_of(host, ALICE), session_of(host, BOB)
    assert alice != bob and {alice, bob} <= mock.sessions
    assert (session_of(host, ALICE), session_of(host, BOB)) == (alice, bob)
    sent = "".join(f"{it.headers}{it.body}" for it in mock.upstream.requests)
    assert ALICE not in sent and BOB not in sent and "uthorization" not in sent


def test_each_caller_can_act_with_credentials_of_its_own(folder, mock, serve_http):
    header = "Authorization: Bearer ${caller.secrets.FAR}"
    added(folder, mock.url, "--header", header, env={"FAR": "the-operators-own"})
    assert mock.heard("tools/list")[0].headers["Authorization"] == "Bearer the-operators-own"
    folder.settings(CALLERS + 'secrets = { FAR = "bobs-very-own" }\n')
    host = serve_http()
    assert session_of(host, BOB) in mock.sessions
    assert error_type(over_http(host, ALICE, "tools/call", name="far_look")["result"]) == "denied"
    [call] = mock.heard("tools/call")
    assert call.headers["Authorization"] == "Bearer bobs-very-own"
    host.says("could not be checked", "the caller's own credentials")


def test_a_caller_that_cannot_be_told_apart_gets_a_session_for_one_call(folder, mock, serve_http):
    added(folder, mock.url)
    host = serve_http()
    sessions = {session_of(host, None), session_of(host, None)}
    assert len(sessions) == 2 and not sessions & mock.sessions


def test_a_host_that_stops_ends_each_session_as_its_caller(folder, mock, serve, serve_http):
    added(folder, mock.url)
    assert folder.call("far_look").returncode == 0 and not mock.sessions
    over_stdio = serve()
    assert text(over_stdio.call("far_look")) in mock.sessions
    assert over_stdio.terminate() == 0 and not mock.sessions

    added(folder, mock.url, "--header", "X-For: ${caller.name}")
    folder.settings(CALLERS)
    host = serve_http()
    owners = {session_of(host, ALICE): "alice", session_of(host, BOB): "bob"}
    mock.upstream.requests.clear()
    assert host.terminate() == 0 and not mock.sessions
    ends = [it.headers for it in mock.upstream.requests if it.method == "DELETE"]
    assert {it["Mcp-Session-Id"]: it["X-For"] for it in ends} == owners


def test_a_server_that_will_not_end_a_session_does_not_keep_the_host(folder, mock, serve):
    added(folder, mock.url)
    host = serve()
    host.call("far_look")
    mock.bent["DELETE"] = mock.upstream.hold
    assert host.terminate() == 0


def test_a_call_is_not_recorded_and_its_replay_is_refused(folder, mock, tmp_path):
    added(folder, mock.url, top='record = "all"')
    env = {"BELLJAR_STATE_DIR": str(tmp_path / "state")}
    assert "`record` does nothing" in str(folder.listing()["far.toml"]["warnings"])
    assert folder.call("far_restart", env=env).returncode == 0

    [call] = json.loads(belljar("calls", "--json", env=env).stdout)
    refused = belljar("replay", call["id"], env=env)

    assert refused.returncode == 1 and "remote servers are never recorded" in refused.stderr
    assert not call["recorded"] and len(mock.heard("tools/call")) == 1


def test_one_callers_calls_run_at_once_in_one_session(folder, mock, serve):
    added(folder, mock.url)
    together = threading.Barrier(4, timeout=60)
    mock.bent["tools/call"] = lambda message: Reply(
        [event(saying(message, str(together.wait())))], headers=EVENTS
    )
    host = serve()
    calls = [host.start_call("far_look", {"n": n}) for n in range(4)]
    assert sorted(text(host.result(call)) for call in calls) == list("0123")
    assert len({it.headers["Mcp-Session-Id"] for it in mock.heard("tools/call")}) == 1


def test_a_lost_session_is_reopened_and_no_call_is_sent_twice(folder, mock, serve):
    added(folder, mock.url)
    host = serve()
    first = text(host.call("far_restart"))
    mock.sessions.clear()
    assert text(host.call("far_restart")) in mock.sessions - {first}
    assert len(mock.heard("tools/call")) == 2

    for number, failure in enumerate([Reply("", 404), Reply([], headers=EVENTS)], 3):
        mock.bent["tools/call"] = lambda _, failure=failure: failure
        assert "not sent again" in text(host.call("far_restart", {"n": number}))
        assert len(mock.heard("tools/call")) == number
    mock.bent.clear()
    assert error_type(host.call("far_look")) is None


def test_a_broken_stream_goes_on_where_it_stopped(folder, mock, serve):
    added(folder, mock.url)
    mock.bent["tools/call"] = lambda _: Reply("id: 7\nretry: 1\ndata:\n\n", headers=EVENTS)
    mock.bent["GET"] = lambda _: Reply(
        [event(saying(json.loads(mock.heard("tools/call")[0].body), "late"))], headers=EVENTS
    )
    assert text(serve().call("far_restart")) == "late"
    [resumed] = [it for it in mock.upstream.requests if it.method == "GET"]
    assert resumed.headers["Last-Event-ID"] == "7" and len(mock.heard("tools/call")) == 1


def test_the_trace_goes_on_in_meta_and_baggage_does_not(folder, mock, serve):
    added(folder, mock.url)
    serve().call("far_look", meta=IN_TRACE | {"baggage": "user=ada"})
    [call] = mock.heard("tools/call")
    assert TRACE in json.loads(call.body)["params"]["_meta"]["traceparent"]
    assert "baggage" not in f"{call.headers}{call.body}"


def test_a_read_only_caller_gets_only_what_the_manifest_declares(folder, mock, serve_http):
    added(folder, mock.url)
    folder.settings(CALLERS + "read_only = true\n")
    host = serve_http()

    def hints(token):
        tools = over_http(host, token, "tools/list")["result"]["tools"]
        return {it["name"]: it.get("annotations", {}).get("readOnlyHint") for it in tools}

    assert hints(ALICE) == {"far_look": None, "far_restart": None}
    assert hints(BOB) == {}
    assert "Unknown tool" in over_http(host, BOB, "tools/call", name="far_look")["error"]["message"]
    assert not mock.heard("tools/call")

    folder.write("far.toml", (folder / "far.toml").read_text() + "[tools.look]\nread_only = true\n")
    eventually(lambda: hints(BOB) == {"far_look": True})
    assert session_of(host, BOB) in mock.sessions
    assert "error" in over_http(host, BOB, "tools/call", name="far_restart")
    assert "result" in over_http(host, BOB, "prompts/get", name="far_greet")
    assert len(mock.heard("tools/call")) == 1


@pytest.mark.parametrize("where", ["", "[tools.restart]"], ids=["rule", "tool"])
def test_approval_holds_the_call_and_not_the_protocol(folder, mock, serve, where):
    added(folder, mock.url, bottom=f"{where}\napprove = true\n[tools.look]\nread_only = true")
    host = serve(era=LEGACY, capabilities={"elicitation": {}})
    assert error_type(host.call("far_look")) is None and not host.heard("elicitation/create")
    for number, (action, outcome) in enumerate([("decline", "declined"), ("accept", None)]):
        call = host.start_call("far_restart")
        [question] = eventually(lambda n=number: host.heard("elicitation/create")[n:])
        assert len(mock.heard("tools/call")) == 1
        fields = question["params"]["requestedSchema"]["properties"]
        answer = {"action": action, "content": dict.fromkeys(fields, True)}
        host.send({"id": question["id"], "result": answer})
        assert error_type(host.result(call)) == outcome
    assert len(mock.heard("tools/call")) == 2


def test_the_address_alone_grants_nothing(folder, mock, serve):
    added(folder, mock.url)
    folder.write("far.toml", f'mcp = "{mock.url}"\n')
    mock.upstream.requests.clear()
    assert error_type(serve().call("far_look")) == "denied"
    assert not mock.upstream.requests


def test_no_tool_may_write_where_a_pinned_list_lies(folder, mock, tmp_path):
    added(folder, mock.url)
    (tmp_path / "lists").mkdir()
    (folder / "far.mcp.json").symlink_to((folder / "far.mcp.json").replace(tmp_path / "lists/a"))
    folder.add("echo", '[[mount]]\nhost = "../lists"\nguest = "/lists"\nwrite = true\n')
    assert "a pinned list" in folder.listing()["echo.wasm"]["error"]


def test_a_server_that_hangs_harms_no_other_tool_and_may_come_back(folder, mock, serve):
    added(folder, mock.url, bottom='[limits]\ntimeout = "3s"')
    folder.add("echo")
    mock.upstream.routes["/mcp"] = mock.upstream.hold
    host = serve()
    stuck = host.start_call("far_look")
    assert text(host.call("echo", {"text": "hi"})) == "hi"
    assert error_type(host.result(stuck)) == "timeout"
    assert {"far_look", "echo"} <= set(host.tools())
    host.says("could not be checked")
    mock.upstream.routes["/mcp"] = mock.answer
    eventually(lambda: error_type(host.call("far_look")) is None)


def test_a_call_that_times_out_is_cancelled_on_the_server(folder, mock, serve):
    added(folder, mock.url, bottom='[limits]\ntimeout = "3s"')
    mock.bent["tools/call"] = mock.upstream.hold
    host = serve()
    assert error_type(host.call("far_look")) == "timeout"
    [cancel] = eventually(lambda: mock.heard("notifications/cancelled"))
    [call] = mock.heard("tools/call")
    assert json.loads(cancel.body)["params"]["requestId"] == json.loads(call.body)["id"]


@pytest.mark.parametrize("key", ["RawValue", "Number"])
def test_no_key_of_an_object_has_a_meaning_to_the_host(folder, mock, serve, key):
    added(folder, mock.url)
    sent = {"a": {f"$serde_json::private::{key}": "1"}}

    def echo(message):
        returned = {"content": [], "structuredContent": message["params"]["arguments"]}
        return Reply([event(result(message, returned))], headers=EVENTS)

    mock.bent["tools/call"] = echo
    assert serve().call("far_look", sent)["structuredContent"] == sent


@pytest.mark.parametrize(("member", "fails"), [("structuredContent", True), ("unread", False)])
def test_a_very_deep_answer_leaves_the_host_serving(folder, mock, serve, member, fails):
    added(folder, mock.url)
    deep = b"[" * 200_000 + b"]" * 200_000

    def nested(message):
        answer = result(message, {"content": [], member: "DEEP"}) | {"other": "DEEP"}
        return Reply([event(answer).replace(b'"DEEP"', deep)], headers=EVENTS)

    mock.bent["tools/call"] = nested
    host = serve()
    assert bool(error_type(host.call("far_look"))) == fails
    mock.bent.clear()
    assert error_type(host.call("far_look")) is None


def test_a_bad_answer_fails_only_its_call(folder, mock, serve):
    added(folder, mock.url)
    host = serve()
    endless = itertools.chain([b"data: "], itertools.repeat(b"x" * 65536))
    for number, (outcome, answer) in enumerate(
        [
            ("output_limit", lambda _: Reply(endless, headers=EVENTS)),
            ("output_limit", lambda it: Reply(json.dumps(saying(it, "x" * (5 << 20))))),
            ("tool_error", lambda it: Reply(json.dumps({"id": it["id"], "result": 5}))),
            ("tool_error", lambda _: Reply("Bad gateway", 502)),
        ]
    ):
        mock.bent["tools/call"] = answer
        assert error_type(host.call("far_look", {"n": number})) == outcome
        mock.bent.clear()
        assert text(host.call("far_restart", {"n": number})) in mock.sessions
