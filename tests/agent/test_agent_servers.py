"""The agent with its mock model, and every way to reach a server."""

import json
import os
import re
import signal
import socket

import pytest
from agent_support import (
    CAPTURE,
    HERE,
    Trace,
    agent,
    ask,
    call,
    python_server,
    servers_file,
    values,
)
from support import AGENT, Process, Reply, eventually
from support.tracing import event, having, only


@pytest.fixture
def python(tmp_path):
    return ["--servers", servers_file(tmp_path, peer=python_server())]


@pytest.fixture
def host(folder):
    folder.add("echo")
    return ["--tools", folder]


def test_a_dropped_component_is_called_and_drawn_without_a_key(host, otlp):
    done = agent("ask", "--trace", *host, call("echo", text="hi"), env=otlp.env)
    assert done.returncode == 0, done.stderr
    assert re.search(r'1 +echo \{"text": "hi"\} → ok', done.stderr)
    assert done.stdout.strip().startswith("echo returned: hi")
    totals = r"completed: 2 steps, \d+ tokens in, \d+ out, mock \(a pretend \$0\.\d+\), trace (\w+)"
    trace = Trace(otlp, re.search(totals, done.stdout)[1])
    assert [span["service"] for span in trace.served] == ["echo"]
    assert re.search(r"\n    tools/call echo +echo ", done.stdout)
    assert re.search(r"Model .*, tools .*, transport .*, 2 turns, a pretend \$", done.stdout)


def test_start_up_is_one_trace_under_a_span_of_the_agents(host, otlp):
    ask(call("echo", text="hi"), *host, env=otlp.env)
    roots = having(otlp.spans(), parent_span_id="", kind="SERVER")
    listing = only(otlp.spans(), name="list tools", service="sre-copilot")
    served = Trace(otlp, listing["trace_id"]).children(listing)
    assert roots == [] and [span["name"] for span in served] == ["server/discover", "tools/list"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_settings_are_read_as_people_save_them(tmp_path, encoding, newline):
    entry = json.dumps(python_server())
    text = f'// Ours\n{{"mcpServers": {{\n/* on */ "peer": {entry},\n}},}}\n'
    (tmp_path / "s.json").write_text(text, encoding=encoding, newline=newline)
    (tmp_path / ".env").write_text("# é\nAGENT_MAX_STEPS=1\n", encoding=encoding, newline=newline)
    report = ask(call("echo", text="hi"), "--servers=s.json", cwd=tmp_path)
    assert (report["termination_reason"], report["tool_calls"][0]["excerpt"]) == ("max_steps", "hi")


def test_a_published_python_server_joins_the_trace(tmp_path, otlp):
    servers = servers_file(tmp_path, time=python_server("time"))
    report = ask(
        call("get_current_time", timezone="Asia/Tokyo"), "--servers", servers, env=otlp.env
    )
    assert "+09:00" in report["answer"]
    trace = Trace(otlp, report["trace_id"])
    [served] = trace.children(trace.calls[0])
    assert (served["service"], served["kind"]) == ("python-time", "SERVER")


def test_several_servers_share_one_run_and_clashing_names_are_told_apart(
    folder, serve_http, tmp_path, otlp
):
    folder.add("echo")
    folder.settings('[callers.agent]\ntoken = "${TOKEN}"\ntools = ["*"]\n')
    env = otlp.env | {"TOKEN": "a-token-that-is-long-enough-for-the-host"}
    web = serve_http(env=env)
    servers = servers_file(
        tmp_path,
        web={"type": "http", "url": web.url, "headers": {"Authorization": "Bearer ${TOKEN}"}},
        py=python_server(),
        off={"command": "no-such-program", "disabled": True},
    )
    question = call("web_echo", text="a") + call("py_echo", text="b")
    report = ask(question, "--servers", servers, env=env)
    assert report["answer"] == "web_echo returned: a\npy_echo returned: b"
    refused = agent("ask", "--url", web.url, "Hi", env={"MCP_TOKEN": "the-wrong-token"})
    assert refused.returncode == 1 and "MCP_TOKEN" in refused.stderr
    assert (
        ask(call("echo", text="c"), "--url", web.url, env={"MCP_TOKEN": env["TOKEN"]})["exit"] == 0
    )
    web.terminate()
    trace = Trace(otlp, report["trace_id"])
    assert {span["service"] for span in trace.served} == {"echo", "python-stdio"}
    assert values(trace.calls, "network.transport") == ["tcp", "pipe"]


def test_a_server_gets_its_own_secrets_but_not_the_agents(tmp_path, otlp):
    servers = servers_file(tmp_path, peer=python_server(env={"ITS_TOKEN": "${GIVEN}"}))
    env = otlp.env | CAPTURE | {"ANTHROPIC_API_KEY": "the-agents-own", "GIVEN": "the-servers-own"}
    question = call("env_read", name="ANTHROPIC_API_KEY") + call("env_read", name="ITS_TOKEN")
    report = ask(question, "--servers", servers, env=env)
    assert report["answer"] == "env_read returned: unset\nenv_read returned: [redacted]"
    assert b"the-servers-own" not in otlp.exported()


def test_results_are_clipped_described_and_kept_inert(python):
    question = call("echo", text="é", times=50_000) + call("picture") + call("echo", text="\x1b[2J")
    done = agent("ask", *python, question)
    assert "é" * 20_000 + "\n[Clipped: these are the first 20000 of 50000" in done.stdout
    assert "[image/png left out" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("capture", [False, True])
def test_content_is_exported_only_with_capture(host, otlp, capture):
    question = call("echo", text="private words") + call("echo", private_field=1)
    report = ask(question, *host, env=otlp.env | (CAPTURE if capture else {}))
    trace = Trace(otlp, report["trace_id"])
    assert values(trace.calls, "error.type") == [None, "invalid_arguments"]
    assert (b"private" in otlp.exported()) == capture
    assert values(trace.calls, "gen_ai.tool.call.result")[0] == (
        "private words" if capture else None
    )
    if capture:
        [asked] = json.loads(trace.chats[0]["attributes"]["gen_ai.input.messages"])
        assert asked == {"role": "user", "parts": [{"type": "text", "content": question.strip()}]}


def test_a_tool_that_hangs_times_out_and_the_run_goes_on(python):
    report = ask(call("hang"), *python, "--tool-timeout=300ms")
    assert (report["exit"], report["tool_calls"][0]["error_type"]) == (0, "timeout")


def test_a_server_that_dies_ends_the_run_as_an_error(python, otlp):
    report = ask(call("die"), *python, env=otlp.env)
    assert (report["exit"], report["termination_reason"]) == (1, "error")
    assert "the MCP server peer went away" in report["answer"]
    trace = Trace(otlp, report["trace_id"])
    assert (trace.root["status"], trace.totals["error.type"]) == ("ERROR", "connection_error")


def test_a_death_is_seen_although_the_servers_child_holds_its_stdout(tmp_path):
    server = python_server()
    wrapper = ["-c", 'sleep 600 & exec "$@"', "sh", server["command"], *server["args"]]
    servers = servers_file(tmp_path, peer=server | {"command": "sh", "args": wrapper})
    report = ask(call("die"), "--servers", servers)
    assert (report["exit"], report["termination_reason"]) == (1, "error")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_an_interrupted_run_flushes_its_trace_and_leaves_no_child(python, otlp, stop):
    with Process([AGENT, "ask", "--json", *python, call("hang")], otlp.env, cwd=HERE) as asking:
        child = int(re.search(r"process (\d+)", asking.says("hanging in process"))[1])
        asking.process.send_signal(stop)
        report = json.load(asking.process.stdout)
        assert asking.wait() == 1
    assert "\x1b" not in asking.stderr
    assert Trace(otlp, report["trace_id"]).totals["agent.termination_reason"] == "error"
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_an_interrupted_call_is_cancelled_in_the_host_and_stays_in_the_trace(
    folder, upstream, otlp
):
    folder.add("unruly", f'[[http]]\nallow = "{upstream.url}/"\n')
    upstream.routes["/"] = upstream.hold
    question = call("unruly_fetch", url=f"{upstream.url}/")
    with Process(
        [AGENT, "ask", "--json", "--tools", folder, question], otlp.env, cwd=HERE
    ) as asking:
        eventually(lambda: upstream.requests)
        asking.process.send_signal(signal.SIGINT)
        trace = Trace(otlp, json.load(asking.process.stdout)["trace_id"])
    assert values(trace.calls + trace.served, "error.type") == ["cancelled"] * 2


def test_a_server_of_an_earlier_revision_works(upstream, otlp):
    odd_schema = {"anyOf": [{"required": ["$top"]}], "properties": {"$top": {}}}
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "old", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "count", "inputSchema": odd_schema}]},
        "tools/call": {"content": [], "structuredContent": {"rows": 3}},
    }

    def answer(request):
        message = json.loads(request.body or "{}")
        if "id" not in message:
            return Reply("", 202 if request.method == "POST" else 405)
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        result = results.get(message["method"])
        reply = {"jsonrpc": "2.0", "id": message["id"]} | (
            {"result": result} if result else unknown
        )
        return Reply(json.dumps(reply), headers={"Content-Type": "application/json"})

    upstream.routes["/mcp"] = answer
    report = ask("call count", "--url", f"{upstream.url}/mcp", env=otlp.env)
    assert report["answer"] == 'count returned: {"rows":3}'
    [sent] = Trace(otlp, report["trace_id"]).calls
    assert sent["attributes"]["mcp.protocol.version"] == "2025-06-18"
    meta = json.loads(upstream.requests[-1].body)["params"]["_meta"]
    assert meta["traceparent"] == f"00-{sent['trace_id']}-{sent['span_id']}-01"


def test_feedback_hangs_under_the_runs_root(host, otlp):
    trace_id = ask(call("echo", text="hi"), *host, env=otlp.env)["trace_id"]
    assert agent("feedback", trace_id, "--score", "-1", env=otlp.env).returncode == 0
    trace = Trace(otlp, trace_id)
    feedback = only(trace.children(trace.root), name="feedback")
    assert event(feedback, "gen_ai.evaluation.result") == {
        "gen_ai.evaluation.name": "user_feedback",
        "gen_ai.evaluation.score.value": -1,
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["abc", "--score=1"], "32 hexadecimal digits"),
        (["1" * 32, "--score=NaN"], "must be a number"),
        (["1" * 32, "--score=1"], "OTEL_EXPORTER_OTLP_ENDPOINT"),
    ],
)
def test_feedback_that_cannot_be_kept_is_refused(arguments, words):
    done = agent("feedback", *arguments)
    assert done.returncode != 0 and words in done.stderr


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"LLM_MODE": "gemini"}, "mock, anthropic, openai"),
        ({"LLM_MODE": "anthropic"}, "ANTHROPIC_API_KEY is not set"),
        ({"LLM_MODE": "openai"}, "OPENAI_API_KEY is not set"),
        ({"LLM_MODE": "openai", "LLM_BASE_URL": "localhost:1"}, "set LLM_MODEL"),
        ({"LLM_MODE": "openai", "LLM_BASE_URL": "localhost:1", "LLM_MODEL": "m"}, "LLM_BASE_URL"),
        ({"LLM_PRICE_INPUT": "-3"}, "expected dollars"),
        ({"AGENT_MAX_STEPS": "0"}, "--max-steps"),
        ({"AGENT_ALLOW": "ehco"}, "`ehco` in the allow-list matches no tool; there are: echo"),
        ({"BELLJAR_BIN": "/no/such/program"}, "set BELLJAR_BIN"),
    ],
)
def test_wrong_settings_are_reported_before_any_turn(host, otlp, env, words):
    done = agent("ask", *host, "Hi", env=otlp.env | env)
    assert done.returncode in (1, 2) and words in done.stderr and done.stdout == ""
    assert {span["name"] for span in having(otlp.spans(), service="sre-copilot")} <= {"list tools"}


@pytest.mark.parametrize(
    ("servers", "words"),
    [
        ({}, "no enabled server"),
        ({"a": {}}, "either `command` or `url`"),
        ({"a": {"command": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE is not set"),
        ({"a": {"command": "sh", "args": ["-c", "echo my last words >&2"]}}, "my last words"),
    ],
)
def test_a_wrong_servers_file_says_what_is_wrong(tmp_path, servers, words):
    done = agent("ask", "--servers", servers_file(tmp_path, **servers), "Hi")
    assert done.returncode == 1 and words in done.stderr and "servers.json" in done.stderr


def test_an_unreachable_server_or_an_empty_folder_is_reported(folder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/mcp"
        done = agent("ask", "--url", f"{url}?key=hidden-in-the-query", "Hi")
    assert done.returncode == 1 and f"cannot connect to the MCP server {url}" in done.stderr
    assert "hidden-in-the-query" not in done.stderr
    assert "no server lists a tool" in agent("ask", "--tools", folder, "Hi").stderr


def test_dot_env_is_read_and_never_quoted(host, tmp_path):
    settings = tmp_path / ".env"
    settings.write_text("AGENT_MAX_STEPS=1\n")
    assert ask(call("echo", text="hi"), *host, cwd=tmp_path)["termination_reason"] == "max_steps"
    settings.write_text("OPENAI_API_KEY=half secret\n")
    done = agent("ask", *host, "Hi", cwd=tmp_path)
    assert ".env" in done.stderr and "secret" not in done.stderr


@pytest.mark.parametrize("value", ["pa$secret1", "pa$$", "'pa$secret1'", "$HOME # $x", "${UNSET}"])
def test_a_dollar_in_dot_env_does_not_cut_a_key_without_a_word(host, tmp_path, value):
    (tmp_path / ".env").write_text(f"# A=$b\nSOME_KEY={value}\n")
    done = agent("ask", *host, "Hi", cwd=tmp_path)
    assert ("line 2 has a `$`" in done.stderr) == value.startswith("pa") == bool(done.returncode)
    assert "secret" not in done.stderr


def test_a_blank_setting_is_unset_but_a_blank_allow_list_is_refused(host, tmp_path):
    settings = tmp_path / ".env"
    settings.write_text("LLM_MODE=\nLLM_PRICE_INPUT=\nLLM_TIMEOUT=' '\nAGENT_MAX_STEPS=\n")
    assert ask(call("echo", text="hi"), *host, cwd=tmp_path)["termination_reason"] == "completed"
    settings.write_text("AGENT_ALLOW=\n")
    assert "the allow-list is empty" in agent("ask", *host, "Hi", cwd=tmp_path).stderr


def test_every_setting_in_the_example_file_exists():
    example = (HERE.parents[1] / ".env.example").read_text()
    known = set(re.findall(r"\b(?:LLM|AGENT)_[A-Z_]+", agent("ask", "--help").stdout))
    assert set(re.findall(r"^# ((?:LLM|AGENT)_\w+)=", example, re.M)) == known
