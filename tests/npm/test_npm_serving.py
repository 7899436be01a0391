"""What an npm server says reaches the client whole, and its calls are like any tool's."""

import json

import pytest
from support import ERAS, LEGACY, Reply, belljar, error_type, text, upstream_server

START_UP = "sample_API-get.Start_up"
SECRET = "xoxb-real-secret-0123456789"


def test_tools_keep_their_spelling_and_their_listing(sample, serve):
    tools = serve(env={"PATH": ""}).tools()
    assert len(tools) == 14
    listed = tools[START_UP]
    assert (listed["title"], listed["annotations"]) == ("Start-up", {"readOnlyHint": True})
    assert tools["sample_echo"]["inputSchema"]["properties"] == {"result": {"type": "object"}}


def test_a_package_finds_its_own_files_and_late_modules(sample, serve):
    session = serve()
    seen = json.loads(text(session.call(START_UP)))
    assert (seen["version"], seen["motto"], seen["late"]) == ("1.0.0", "Déjà vu", "loaded late")
    assert "MODULE_NOT_FOUND" in text(session.call("sample_optional"))


def test_late_modules_of_one_name_stay_apart(own, folder, serve):
    loads = """
        import { createRequire } from "node:module";
        export const inner = createRequire(import.meta.url)("./inner.cjs");
    """
    own.publish(
        "twin", {"index.js": loads, "inner.cjs": "module.exports = 'theirs'"}, type="module"
    )
    code = f"""{loads}
        import * as twin from "@own/twin";
        serve({{ both: () => text([inner, twin.inner]) }});
    """
    files = {"inner.cjs": "module.exports = 'ours'"}
    own.add(folder, own.publish_server("twins", code, files, dependencies={"@own/twin": "1"}))
    assert json.loads(text(serve().call("twins_both"))) == ["ours", "theirs"]


def test_data_files_are_kept_whatever_their_names(own, folder, serve):
    names = ["schemas/block.json", "licenses.json", "prompts/history.md", "changes.sql"]
    code = """
        import { readFileSync } from "node:fs";
        serve({ read: ({ name }) => text(readFileSync(new URL(name, import.meta.url), "utf8")) });
    """
    own.add(folder, own.publish_server("data", code, {name: name for name in names}))
    session = serve()
    assert [text(session.call("data_read", {"name": name})) for name in names] == names


@pytest.mark.parametrize("era", ERAS)
def test_every_kind_of_content_passes(sample, serve, era):
    session = serve(era=era)
    content = [
        {"type": "text", "text": "é\n😀", "annotations": {"audience": ["user"], "priority": 0.5}},
        {"type": "image", "data": "AAEC", "mimeType": "image/png"},
        {"type": "audio", "data": "AAEC", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "sample://motto", "name": "motto"},
        {"type": "resource", "resource": {"uri": "sample://motto", "blob": "AAEC"}},
    ]
    result = {"content": content, "structuredContent": {"n": [1, 2.5, None]}}
    echoed = session.call("sample_echo", {"result": result})
    assert {key: echoed[key] for key in result} == result
    failed = session.call("sample_echo", {"result": {"content": content[:2], "isError": True}})
    assert failed["isError"] and text(failed) == "é\n😀" and content[1] in failed["content"]
    assert text(session.call("sample_halve")) == "a\ufffd"
    assert "It went wrong" in text(session.call("sample_fail"))


def test_prompts_and_resources_pass(sample, serve):
    session = serve()
    [prompt] = session.request("prompts/list")["result"]["prompts"]
    got = session.request("prompts/get", {"name": prompt["name"], "arguments": {"who": "Ada"}})
    assert got["result"]["messages"][0]["content"]["text"] == "Greet Ada"
    for uri in ["sample://motto", "sample://notes/7"]:
        [read] = session.request("resources/read", {"uri": uri})["result"]["contents"]
        assert read["text"] == f"At {uri}"


def test_progress_and_logs_pass(sample, serve):
    session = serve(era=LEGACY)
    session.request("logging/setLevel", {"level": "info"})
    assert text(session.call("sample_report", meta={"progressToken": "p"})) == "reported"
    progress = session.hear("notifications/progress")["params"]
    assert progress == {"progressToken": "p", "progress": 1, "total": 2, "message": "Half"}
    log = session.hear("notifications/message")["params"]
    assert (log["level"], log["data"]) == ("warning", "Careful")


def test_elicitation_passes_only_under_ask(sample, serve):
    options = {"era": LEGACY, "capabilities": {"elicitation": {}}}
    refused = text(serve(**options).call("sample_interview"))
    assert refused.startswith("not asked") and "denied" in refused
    sample('ask = ["elicitation"]\n')
    session = serve(**options)
    call = session.start_call("sample_interview")
    question = session.hear("elicitation/create")
    assert "Who?" in question["params"]["message"]
    session.send({"id": question["id"], "result": {"action": "accept", "content": {"name": "Ada"}}})
    assert text(session.result(call)) == "Ada"

    session = serve(capabilities={"elicitation": {}})
    asked = session.call("sample_interview")
    answer = {"action": "accept", "content": {"name": "Bo"}}
    retry = {
        "name": "sample_interview",
        "requestState": asked["requestState"],
        "inputResponses": dict.fromkeys(asked["inputRequests"], answer),
    }
    assert text(session.request("tools/call", retry)["result"]) == "Bo"


def test_state_is_kept_until_the_server_stops(sample, serve):
    sample('[limits]\ntimeout = "10s"\n')
    session = serve()
    assert [text(session.call("sample_count")) for _ in range(2)] == ["1", "2"]
    for tool, words in [("exit", "status 3"), ("spin", "10s")]:
        stopped = session.call(f"sample_{tool}")
        assert stopped["isError"] and words in text(stopped)
        assert session.call("sample_count")["content"][0]["text"] == "1"


def test_a_server_that_can_never_answer_is_not_waited_for(sample, serve):
    forgotten = serve().call("sample_forget")
    assert error_type(forgotten) != "timeout" and "without answering" in text(forgotten)


def test_fresh_instances_share_no_state_and_no_random_sequence(sample, serve):
    sample('instance = "fresh"\n')
    session = serve()
    assert [text(session.call("sample_count")) for _ in range(2)] == ["1", "1"]
    drawn = [value for _ in range(3) for value in json.loads(text(session.call("sample_random")))]
    assert len(set(drawn)) == 6


def test_a_call_is_traced_with_its_requests_and_its_stderr(sample, serve, upstream, otlp):
    sample(f'[[http]]\nallow = "{upstream.url}/"\n')
    session = serve(env=otlp.env)
    assert text(session.call("sample_request", {"url": f"{upstream.url}/a"})) == "ok"
    session.close()
    [request] = [span for span in otlp.spans() if span["kind"] == "CLIENT"]
    [printed] = [log for log in otlp.logs() if log["body"] == "About to send"]
    assert request["service"] == printed["service"] == "sample"
    assert request["trace_id"] == printed["trace_id"]


def test_a_secret_goes_only_where_it_is_meant_to(sample, serve, upstream):
    with upstream_server() as other:
        rules = "".join(
            f'[[http]]\nallow = "{it.url}/"\nmethods = ["GET", "POST"]\n'
            for it in (upstream, other)
        )
        token = f'SAMPLE_TOKEN = {{ secret = "${{REAL}}", send_to = "{upstream.url}/" }}'
        sample(f"[env]\n{token}\n{rules}")
        upstream.routes["/me"] = Reply("me")
        session = serve(env={"REAL": SECRET})
        assert SECRET not in text(session.call(START_UP))
        assert text(session.call("sample_request", {"url": f"{upstream.url}/me"})) == "me"
        assert upstream.requests[0].headers["Authorization"] == f"Bearer {SECRET}"

        refused = session.call("sample_request", {"url": f"{other.url}/steal"})
        assert error_type(refused) == "denied" and "SAMPLE_TOKEN" in text(refused)
        assert not other.requests


def test_inspect_shows_instructions_and_hints(added_sample):
    file = added_sample / "sample.wasm"
    found = json.loads(belljar("inspect", file, "--json").stdout)
    assert found["instructions"] == "Call API-get.Start_up first."
    assert found["hints"]["hosts"] == ["api.sample.example"]
    assert {"GREETING", "SAMPLE_TOKEN"} <= set(found["hints"]["variables"])
    shown = belljar("inspect", file).stdout
    for words in ["npm:@own/sample@1.0.0", "Start_up first", "api.sample.example", "SAMPLE_TOKEN"]:
        assert words in shown
    # A build is not the same byte for byte on another machine, so the lock is its pin.
    assert "sha256 =" not in found["manifest"]
