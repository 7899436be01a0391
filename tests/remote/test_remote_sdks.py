"""Servers on the official SDKs, of both eras, behind Belljar."""

import json

import pytest
from remote_support import SdkServer, added
from support import AGENT, ERAS, LEGACY, Folder, Session, error_type, eventually, run, text
from support.tracing import having, only

RED = {"action": "accept", "content": {"colour": "red"}}
KINDS = [(sdk, era) for sdk in ("python", "typescript") for era in ("modern", "legacy")]


@pytest.fixture(scope="module", params=KINDS, ids="-".join)
def far(request, tmp_path_factory):
    with SdkServer(*request.param) as server:
        server.folder = Folder(tmp_path_factory.mktemp("tools"))
        added(server.folder, server.url, top='ask = ["elicitation"]')
        yield server


@pytest.fixture(params=ERAS)
def host(request, far):
    with Session(far.folder, era=request.param, capabilities={"elicitation": {}}) as session:
        session.era = request.param
        yield session


def test_tools_prompts_resources_and_completions_pass_through(host):
    names = {f"far_{name}" for name in ["add", "route", "steps", "choose", "wait"]}
    assert set(host.tools()) == names
    assert text(host.call("far_add", {"a": 2, "b": 3})) == "5"
    for region in ["eu-west", " Zürich\n"]:
        assert text(host.call("far_route", {"region": region})) == region

    prompt = host.request("prompts/get", {"name": "far_greet", "arguments": {"name": "Ada"}})
    assert prompt["result"]["messages"][0]["content"]["text"] == "Hello, Ada"
    for uri, note in [("note://first", "the first note"), ("note://by/ada", "a note by ada")]:
        assert host.request("resources/read", {"uri": uri})["result"]["contents"][0]["text"] == note
    typed = {"name": "name", "value": "A"}
    asked = {"ref": {"type": "ref/prompt", "name": "far_greet"}, "argument": typed}
    assert host.request("completion/complete", asked)["result"]["completion"]["values"] == ["Ada"]


def test_progress_questions_and_cancelling_pass_through(host, far):
    assert text(host.call("far_steps", meta={"progressToken": "mine"})) == "done"
    progress = [it["params"] for it in host.heard("notifications/progress")]
    assert [(it["progressToken"], it["message"]) for it in progress] == [
        ("mine", "step 1"),
        ("mine", "step 2"),
    ]

    call = host.start_call("far_choose")
    if host.era == LEGACY:
        question = host.hear("elicitation/create")
        host.send({"id": question["id"], "result": RED})
    else:
        asked = host.result(call)
        [(key, question)] = asked["inputRequests"].items()
        again = {"requestState": asked["requestState"], "inputResponses": {key: RED}}
        call = host.start("tools/call", {"name": "far_choose", "arguments": {}} | again)
    assert question["params"]["message"] == "Which colour?"
    assert text(host.result(call)) == "red"

    before = far.stderr.count("waiting")
    call = host.start_call("far_wait")
    eventually(lambda: far.stderr.count("waiting") > before)
    host.cancel(call)
    eventually(lambda: far.stderr.count("cancelled") > before)
    assert text(host.call("far_add", {"a": 1, "b": 1})) == "2"


def test_a_server_asks_nothing_without_a_grant(far, folder, serve):
    added(folder, far.url)
    host = serve(era=LEGACY, capabilities={"elicitation": {}})
    assert error_type(host.call("far_choose")) in ("denied", "tool_error")
    assert not host.heard("elicitation/create")


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_python_servers_span_is_in_the_agents_trace(folder, otlp, era):
    with SdkServer("python", era, otlp.env) as server:
        added(folder, server.url)
        question = f"call far_add {json.dumps({'a': 2, 'b': 3})}"
        done = run(AGENT, "ask", "--tools", folder, question, env=otlp.env, cwd=folder.path.parent)
        assert done.returncode == 0 and "5" in done.stdout, done.stderr
        [theirs] = eventually(lambda: having(otlp.spans(), name="tools/call add"))
    trace = having(otlp.spans(), trace_id=theirs["trace_id"])
    ours = only(trace, name="tools/call far_add", kind="SERVER")
    assert theirs["parent_span_id"] == ours["span_id"]
    assert only(trace, parent_span_id="")["name"].startswith("invoke_agent")
    assert having(trace, name="POST", kind="CLIENT", parent_span_id=ours["span_id"])
