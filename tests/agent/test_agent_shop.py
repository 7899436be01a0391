"""Sub-agents and `traffic`, with the on-call tools and a running shop."""

import json
import re
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from agent_support import HERE, Trace, announced, ask, values
from support import AGENT, DEMO, ROOT, eventually, run
from support.tracing import having

TOOLS = ["--tools", ROOT / "tools"]
TWO_SERVICES = "Are checkout and cart healthy?"
TOKEN = {"ASK_TOKEN": "let-me-ask"}


@pytest.fixture(scope="module")
def shop():
    with announced([DEMO, "shop", "--listen", "127.0.0.1:0"]) as shop:
        yield shop


@pytest.fixture
def env(shop, otlp):
    return otlp.env | {"SHOP_URL": shop.url}


def traffic(env, *flags):
    return announced([AGENT, "traffic", "--listen", "127.0.0.1:0", *flags], env)


def fetch(url, body=None, token=None):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    request = Request(url, body and json.dumps(body).encode(), headers)
    try:
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def test_sub_agents_hang_under_their_parent_and_count_in_its_totals(env, otlp):
    report = ask(TWO_SERVICES, *TOOLS, "--sub-agents=2", env=env)
    assert "checkout service is degraded" in report["answer"]
    assert "cart service is healthy" in report["answer"]
    trace = Trace(otlp, report["trace_id"])
    helpers = having(trace.children(trace.root), name="invoke_agent investigator")
    assert values(helpers, "agent.steps") == [4, 3]
    assert trace.totals["agent.steps"] == len(trace.chats) == 9
    tokens = "gen_ai.usage.input_tokens"
    assert trace.totals[tokens] == sum(values(trace.chats, tokens))


def test_sub_agents_spend_their_parents_budget_and_are_limited_in_number(env):
    report = ask(TWO_SERVICES, *TOOLS, "--sub-agents=2", "--token-budget=8000", env=env)
    assert (report["exit"], report["termination_reason"]) == (3, "budget_exceeded")
    assert report["input_tokens"] + report["output_tokens"] <= 8000
    report = ask(TWO_SERVICES, *TOOLS, "--sub-agents=1", env=env)
    delegated = having(report["tool_calls"], tool="delegate")
    assert [call["status"] for call in delegated] == ["ok", "refused"]


def test_the_mock_answers_from_what_the_tools_return(env):
    assert ask("How is cart doing?", *TOOLS, env=env)["steps"] == 3
    unknown = ask("Is the billing service up?", *TOOLS, env=env)
    assert "no such service" in unknown["answer"]


def test_traffic_asks_varied_questions_that_all_complete_until_stopped(env, otlp):
    with traffic(env, *TOOLS, "--every=10ms") as agent:
        lines = [agent.process.stdout.readline().decode() for _ in range(16)]
        _, metrics = fetch(f"{agent.url}/metrics")
        assert fetch(f"{agent.url}/healthz")[0] == 200
        assert fetch(f"{agent.url}/ask", {"question": "Hi"})[0] == 403
        assert agent.terminate() == 0
    assert len(set(lines[::2])) == 8
    assert re.search(r'agent_runs_total\{.*"completed".*\} [1-9]', metrics)
    for line in lines[1::2]:
        trace = Trace(otlp, re.fullmatch(r"  completed: [2-4] steps.* trace (\w+)\n", line)[1])
        assert having(trace.spans, status="ERROR") == []


def test_traffic_refuses_to_start_with_a_mistyped_allow_list(env):
    done = run(AGENT, "traffic", *TOOLS, "--allow=nothing", env=env, cwd=HERE)
    assert done.returncode == 1 and "matches no tool" in done.stderr


def test_a_running_agent_plays_scenarios_for_whoever_has_its_token(env, shop):
    with traffic(env | TOKEN, *TOOLS, "--every=1h") as agent:
        command = [DEMO, "scenario", "loop-guarded", "--agent", agent.url, "--shop", shop.url]
        played = run(*command, env=TOKEN, cwd=HERE)
        assert played.returncode == 0 and "invoke_agent" in played.stdout, played.stderr
        refused = run(*command, env={"ASK_TOKEN": "a-guess"}, cwd=HERE)
        assert refused.returncode == 1 and "401" in refused.stderr
        assert json.loads(fetch(f"{shop.url}/fault")[1])["fault"] == "none"
        mistyped = {"question": "Hi", "options": {"max_stepz": 1}}
        assert fetch(f"{agent.url}/ask", {"query": "Hi"}, TOKEN["ASK_TOKEN"])[0] == 422
        status, why = fetch(f"{agent.url}/ask", mistyped, TOKEN["ASK_TOKEN"])
        assert status == 400 and "max_steps" in why


def test_traffic_sees_a_new_tool_and_outlives_its_server(folder, serve_http):
    folder.add("echo")
    host = serve_http()
    with traffic({}, "--url", host.url, "--every=100ms") as agent:
        folder.add("echo", stem="late")
        eventually(lambda: 'gen_ai_tool_name="late_echo"' in fetch(f"{agent.url}/metrics")[1])
        host.terminate()
        agent.says("warning: cannot connect to the MCP server")
        assert agent.terminate() == 0
