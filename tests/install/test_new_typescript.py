"""A TypeScript project has what the manual says, and ordinary code in it gives right answers."""

import base64
import re
import shutil

import pytest
from install_projects import Project, shown_code
from support import BELLJAR, ERAS, MODERN, Folder, Reply, Session, error_type, text
from support.unruly import mount
from test_new_ordinary import ORDINARY, append, serving

PNG = b"\x89PNG"
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture(scope="module")
def js(tmp_path_factory):
    """A new project, with `ordinary.ts` and each example of the manual."""
    project = Project.new(BELLJAR.parent, tmp_path_factory.mktemp("typescript"), "js")
    shutil.copy(ORDINARY / "ordinary.ts", project.path)
    *examples, tests = shown_code("javascript.md", "ts")
    (project.path / "manual.test.ts").write_text(tests)
    for number, example in enumerate(examples):
        (project.path / f"manual{number}.ts").write_text(example)
    for name in ["ordinary", *(f"manual{number}" for number in range(len(examples)))]:
        append(project.path / "tools.ts", f'export * from "./{name}.ts";\n')
    mounted = Folder(project.path.parent / "mounted")
    mounted.write("load.png", PNG)
    with serving(project, mount(mounted, write=True)) as served:
        served.mounted = mounted
        yield served


@pytest.fixture
def under(js, folder, serve):
    """Starts another host of the project, under a manifest."""

    def start(manifest, **options) -> Session:
        shutil.copy(js.folder / "my.wasm", folder)
        folder.write("my.toml", manifest)
        return serve(**options)

    return start


def test_the_types_hold_and_the_manuals_tests_pass(js):
    js.project.shell("npm run check -- --noUnusedLocals --noUnusedParameters")
    assert "pass 5" in js.project.shell("npm test")


def test_the_type_check_finds_a_wrong_argument_and_a_wrong_result(js):
    wrong = js.project.path / "wrong.ts"
    wrong.write_text(
        'import * as z from "zod";\nimport { tool } from "./belljar.ts";\n'
        'tool({ description: "", input: z.object({ a: z.string() }), run: ({ b }) => b });\n'
        'tool({ description: "", output: z.string(), run: async () => 1 });\n'
    )
    said = js.project.shell("! npm run check")
    wrong.unlink()
    assert set(re.findall(r"^wrong\.ts\((\d),", said, re.M)) == {"3", "4"}


def test_the_manuals_first_tool(under, upstream):
    upstream.routes["/cities/Oslo"] = Reply('{"highs": [4, 6, 5], "more": 1}')
    upstream.routes["/cities/Nowhere"] = Reply("", 404)
    host = under(f'[env]\nAPI_URL = "{upstream.url}"\n[[http]]\nallow = "{upstream.url}/"\n')
    assert host.call("my_forecast", {"city": "Oslo"})["structuredContent"] == {"highs": [4, 6, 5]}
    assert upstream.requests[0].path.endswith("?days=3")
    assert text(host.call("my_forecast", {"city": "Nowhere"})) == "There is no Nowhere."
    for wrong in [{"city": "Oslo", "days": 8}, {"city": "Oslo", "other": 1}, {}]:
        assert error_type(host.call("my_forecast", wrong)) == "invalid_arguments"

    listed = host.tools()["my_forecast"]
    assert (listed["title"], listed["annotations"]["readOnlyHint"]) == ("Forecast", True)
    days = {"type": "integer", "minimum": 1, "maximum": 7, "default": 3}
    assert listed["inputSchema"]["properties"]["days"] == days
    assert listed["inputSchema"]["required"] == ["city"]
    assert listed["outputSchema"]["properties"]["highs"]["description"] == "One a day, in Celsius."


def test_schemas_transform_refine_and_wrap(js):
    listed = js.session.tools()["my_postpone_all"]
    assert listed["annotations"] == {"idempotentHint": True, "destructiveHint": False}
    assert listed["inputSchema"]["properties"]["by"] == {"type": "integer"}
    day = listed["outputSchema"]["properties"]["result"]["items"]["properties"]["day"]
    assert day == {"type": "string", "format": "date-time"}
    given = {"days": ["2027-01-04T10:00:00Z"], "by": 2, "kind": None}
    assert js.data("postpone_all", **given) == {"result": [{"day": "2027-01-06T10:00:00.000Z"}]}
    refused = js.call("postpone_all", **given | {"by": 13})
    assert error_type(refused) == "invalid_arguments" and "`by`: is unlucky" in text(refused)
    assert "breaks its output schema: `name`" in js.error("breaks")


def test_a_schema_may_have_an_id_be_optional_or_refer_to_itself(js):
    assert js.session.tools()["my_find"]["inputSchema"]["required"] == ["name"]
    assert js.data("find", name="Ada") == {"result": {"name": "Ada"}}
    assert js.call("find", name="")["structuredContent"] == {}
    assert js.data("nested") == {"result": [1, {"a": [2]}]}


def test_any_value_is_a_result(js):
    for name, result in [
        ("array", [1, 2]),
        ("number", 7),
        ("null", None),
        ("date", "1970-01-01T00:00:00.000Z"),
        ("bytes", ["AAEC", "aGk="]),
        ("error", [{"code": 7, "name": "RangeError", "message": "Too far"}]),
        ("halves", ["a\ufffd"]),
    ]:
        assert js.data("value", name=name) == {"result": result}
    assert js.data("value", name="nested") == {"map": {"a": [1]}, "big": str(2**64)}
    assert js.data("value", name="half") == "a\ufffd"
    assert js.call("value", name="nothing")["content"] == []
    assert js.call("value", name="blocks")["content"] == [
        {"type": "audio", "data": "AAEC", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "Text"}},
        {
            "type": "resource",
            "resource": {"uri": "file:///b", "blob": "AAEC", "mimeType": "application/zip"},
        },
        {"type": "resource_link", "uri": "file:///c", "name": "c"},
    ]


def test_files_images_and_progress(js):
    words, image = js.session.call("my_chart", meta={"progressToken": "p"})["content"]
    assert (words["text"], image["mimeType"]) == ("Today's load:", "image/png")
    assert base64.b64decode(image["data"]) == PNG
    told = js.session.hear("notifications/progress")["params"]
    assert (told["progress"], told["total"], told["message"]) == (0, 1, "Reading")
    file = js.mounted.write("note.txt", "Caf")
    assert not js.call("append", path="/data/note.txt").get("isError")
    assert file.read_text() == "Café"
    assert "ENOENT" in js.error("append", path="/data/absent.txt")


def test_each_call_begins_after_the_top_level_code(js, under):
    first, second = js.data("fresh"), js.data("fresh")
    assert (first["motto"], first["calls"], second["calls"]) == ("Déjà vu", 1, 1)
    assert len({*first["drawn"], *second["drawn"]}) == 4

    kept = under('instance = "per-caller"\n')
    assert kept.call("my_fresh")["structuredContent"]["calls"] == 1
    assert kept.call("my_fails", {"name": "timer"})["isError"]
    assert kept.call("my_fresh")["structuredContent"]["calls"] == 2


def test_a_kept_environment_has_the_calls_variables(under):
    read = under('[env]\nSET = "given"\n').call("my_variables")
    assert read["structuredContent"] == {"result": ["given", "default"]}


def test_an_error_has_its_type_file_and_line(js):
    called = js.folder.call("my_fails", {"name": "deep"}, "--trace").stdout
    inner = js.place("ordinary.ts", "user.profile")
    assert re.match(rf"TypeError: .* \({inner}, in nameOf\)\n", called)
    assert js.place("ordinary.ts", "nameOf({})") in called
    assert js.error("fails", name="chain").endswith(f"({js.place('ordinary.ts', 'it.no.such')})")
    late = js.error("fails", name="timer")
    assert late.startswith("SyntaxError") and js.place("ordinary.ts", "JSON.parse") in late


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("text", "Just text"),
        ("exit", "process.exit is not available"),
        ("zone", "Europe/Oslo"),
        ("level", '"loud" is none of trace, debug'),
        ("image", "image() takes bytes"),
        ("function", "JSON cannot hold"),
        ("stuck", "nothing is left to settle"),
    ],
)
def test_a_mistake_is_named_and_is_no_crash(js, name, words):
    assert words in js.error("fails", name=name)


def test_a_call_may_make_hundreds_of_requests(js):
    assert js.data("requests", url=f"{js.api.url}/open/a", times=400) == {"length": 800}


def test_a_timeout_covers_the_head_and_the_body(js):
    def stalled():
        yield b"Half"
        js.api.released.wait()

    js.api.routes |= {"/open/head": js.api.hold, "/open/body": Reply(stalled())}
    for path in ["/open/head", "/open/body"]:
        assert js.error("requests", url=js.api.url + path, timeout=500).startswith("TimeoutError")


def test_a_denied_request_says_so(js):
    refused = js.call("requests", url=f"{js.api.url}/closed")
    assert error_type(refused) == "denied" and "fetch failed: EACCES" in text(refused)


def test_spans_and_logs_join_the_callers_trace(under, otlp):
    host = under("baggage = true\n", env=otlp.env)
    meta = {"traceparent": f"00-{TRACE_ID}-b7ad6b7169203331-01", "baggage": "team=sre"}
    seen = host.call("my_traced", meta=meta)["structuredContent"]
    host.close()
    spans = {span["name"]: span for span in otlp.spans()}
    outer, first, second = spans["outer"], spans["first"], spans["second"]
    ids = {"traceId": TRACE_ID, "spanId": outer["span_id"], "sampled": True}
    assert seen == ids | {"baggage": {"team": "sre"}}
    assert first["parent_span_id"] == second["parent_span_id"] == outer["span_id"]
    assert (first["status"], second["status"]) == ("UNSET", "ERROR")
    assert outer["attributes"].items() >= {"whole": 1, "real": 0.5}.items()
    assert outer["attributes"]["list"] == ["a"] and b"private" not in otlp.exported()
    assert outer["events"] == [{"name": "began", "attributes": {"ready": True}}]
    logs = {log["body"]: log for log in otlp.logs()}
    assert logs["Careful"]["attributes"]["rows"] == 3
    assert logs["Careful"]["span_id"] == logs["Printed"]["span_id"] == outer["span_id"]


def answered(host, tool, asked, answers):
    retry = {"name": tool, "requestState": asked["requestState"], "inputResponses": answers}
    return host.request("tools/call", retry)["result"]


@pytest.mark.parametrize("era", ERAS)
def test_the_manuals_question(under, era):
    host = under('ask = ["elicitation"]\n', era=era, capabilities={"elicitation": {}})
    answer = {"action": "accept", "content": {"reason": "It hangs"}}
    if era == MODERN:
        asked = host.call("my_restart")
        question = asked["inputRequests"]["why"]
        result = answered(host, "my_restart", asked, {"why": answer})
        unfit = answered(
            host, "my_restart", host.call("my_restart"), {"why": answer | {"content": {}}}
        )
        assert "does not fit the form: `reason`" in text(unfit)
    else:
        call = host.start_call("my_restart")
        question = host.hear("elicitation/create")
        host.send({"id": question["id"], "result": answer})
        result = host.result(call)
    assert question["params"]["requestedSchema"]["required"] == ["reason"]
    assert text(result) == "Restarted: It hangs"


def test_answers_are_kept_across_rounds_and_no_catch_swallows_a_question(js, under):
    assert js.data("interview") == "Cannot ask."
    kinds = ["elicitation", "sampling", "roots"]
    host = under(f"ask = {kinds}\n", capabilities={kind: {} for kind in kinds})
    first = host.call("my_interview")
    assert set(first["inputRequests"]) == {"s", "r"}
    said = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hello"}}
    roots = [{"uri": "file:///work"}]
    second = answered(host, "my_interview", first, {"s": said, "r": {"roots": roots}})
    assert "Hello?" in second["inputRequests"]["e"]["params"]["message"]
    last = answered(host, "my_interview", second, {"e": {"action": "decline"}})
    assert last["structuredContent"] == {"said": "Hello", "roots": roots, "action": "decline"}


def test_the_store_loses_no_update_from_two_hosts_and_outlasts_them(under, serve):
    hosts = [under("[store]\n"), serve()]
    calls = [(host, host.start_call("my_note", {"text": "é"})) for host in hosts for _ in range(20)]
    results = [host.result(call)["structuredContent"] for host, call in calls]
    assert sorted(it["number"] for it in results) == list(range(1, 41))
    assert sorted(len(it["notes"]) for it in results) == list(range(1, 41))
    assert [host.close() for host in hosts] == [0, 0]

    host = serve()
    listed = host.call("my_kept", {"set": "a", "remove": "notes"})["structuredContent"]
    assert listed == {"result": [["a", {"text": "é"}], ["count", 40]]}
    assert "MiB" in text(host.call("my_kept", {"set": "a", "size": 1 << 20}))


def test_a_missing_key_and_a_step_that_would_wrap_are_refused(under):
    host = under("[store]\n")
    assert "a key must be text, not undefined" in text(host.call("my_tally", {"by": 1}))
    for by in [1.5, 2.0**63]:
        assert "takes a whole number" in text(host.call("my_tally", {"key": "n", "by": by}))
    assert host.call("my_tally", {"key": "n", "by": -2})["structuredContent"] == {"result": -2}


def test_the_store_needs_its_grant(js):
    refused = js.call("note", text="x")
    assert error_type(refused) == "denied" and "store" in text(refused)
