"""An MCP server that is a `wasi:http` component, under the grants and limits of any other."""

import json

import pytest
from remote_support import over_http
from support import LEGACY, belljar, component, error_type, text
from support.wat import assemble


@pytest.fixture(params=["modern", "legacy"])
def install(request, folder):
    def install(manifest="", env=""):
        folder.add("served", f'{manifest}\n[env]\nERA = "{request.param}"\n{env}')

    return install


def test_it_is_added_and_listed_as_sandboxed(folder):
    done = belljar("add", component("served"), "--dir", folder, "--json")
    assert "served_echo" in json.loads(done.stdout)["tools"], done.stderr
    assert folder.listing()["served.wasm"]["sandboxed"] is True


def test_calls_and_progress_pass_and_each_call_has_a_fresh_instance(install, serve):
    install(env='ROUTE = "/"')
    host = serve()
    words = "é" * 200_000
    assert text(host.call("served_echo", {"text": words}, {"progressToken": 1})) == words
    assert host.hear("notifications/progress")["params"]["progress"] == 1
    assert [json.loads(text(host.call("served_count")))[0] for _ in range(2)] == [1, 1]


def test_a_server_without_sessions_gets_an_instance_for_each_request(folder, serve):
    folder.add("served", '[env]\nONCE = "1"')
    assert text(serve().call("served_echo", {"text": "hi"})) == "hi"


def test_a_kept_instance_keeps_its_session_until_it_crashes(install, serve):
    install('instance = "per-caller"')
    host = serve()

    def count():
        return json.loads(host.call("served_count")["content"][0]["text"])

    calls, session = count()
    assert (calls, count()) == (1, [2, session])
    assert error_type(host.call("served_crash")) == "trap"
    assert "[1," in text(host.call("served_count"))


def test_it_reaches_only_what_is_granted(install, serve, upstream, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/note").write_text("a note")
    calls = {"variable": "UNITS", "read": "/data/note", "post": f"127.0.0.1:{upstream.port}"}
    install()
    host = serve(env={"UNITS": "the host's own"})
    outcomes = [error_type(host.call(f"served_{it}", {"text": calls[it]})) for it in calls]
    assert None not in outcomes and outcomes[2] == "denied" and not upstream.requests

    mount = '[[mount]]\nhost = "../data"\nguest = "/data"\n'
    install(f'{mount}[[http]]\nallow = "{upstream.url}"\nmethods = ["POST"]', 'UNITS = "metric"')
    host = serve()
    answers = [text(host.call(f"served_{it}", {"text": calls[it]})) for it in calls]
    assert answers == ["metric", "a note", "200"]


def test_a_read_only_caller_may_call_it_and_it_cannot_write(install, folder, serve_http, upstream):
    token = "bob-0123456789abcdef"
    install(f'[[http]]\nallow = "{upstream.url}"\nmethods = ["POST"]')
    folder.settings(f'[callers.bob]\ntoken = "{token}"\nread_only = true\n')
    host, given = serve_http(), {"text": f"127.0.0.1:{upstream.port}"}
    for tool, outcome in [("served_echo", None), ("served_post", "read_only")]:
        reply = over_http(host, token, "tools/call", name=tool, arguments=given)
        assert error_type(reply["result"]) == outcome
    assert not upstream.requests


def test_it_is_held_to_its_limits(install, serve):
    install('[limits]\ntimeout = "5s"\nmemory = "128MiB"')
    host = serve()
    for tool, outcome in [
        ("spin", "timeout"),
        ("hog", "memory_limit"),
        ("crash", "trap"),
        ("mute", "tool_error"),
    ]:
        assert error_type(host.call(f"served_{tool}")) == outcome
        assert text(host.call("served_echo", {"text": tool})) == tool


def test_an_answer_past_the_output_limit_is_refused(folder, serve):
    folder.add("served", '[limits]\ntimeout = "100s"')
    assert error_type(serve().call("served_flood")) == "output_limit"


def test_it_asks_the_user_only_with_a_grant(folder, serve):
    folder.add("served", 'ask = ["elicitation"]')
    folder.add("served", stem="other")
    host = serve(era=LEGACY, capabilities={"elicitation": {}})
    assert error_type(host.call("other_confirm")) == "denied"
    call = host.start_call("served_confirm")
    host.send({"id": host.hear("elicitation/create")["id"], "result": {"action": "decline"}})
    assert text(host.result(call)) == "decline"


def test_a_web_server_that_is_no_mcp_server_is_refused(folder):
    folder.add("served", '[env]\nROUTE = "/shop"')
    error = folder.listing()["served.wasm"]["error"]
    assert "is no MCP server at /mcp or /" in error and "404" in error


@pytest.mark.parametrize(
    "item",
    [
        '(instance $handler) (export "wasi:http/handler@0.3.0" (instance $handler))',
        '(import "wasi:http/client@0.3.0-rc-2025-09-16" (instance))',
    ],
)
def test_wasi_0_3_is_refused_with_the_reason(folder, item):
    folder.write("next.wasm", assemble(f"(component {item})"))
    error = folder.listing()["next.wasm"]["error"]
    assert "WASI 0.3" in error and "Wasmtime supports that for production" in error
