"""The official Python client, and the example built on it."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import BELLJAR, LEGACY, MODERN, ROOT, run
from support.tracing import calls, having, only


@pytest.mark.parametrize(("mode", "era"), [("auto", MODERN), ("legacy", LEGACY)])
def test_the_client_lists_and_calls_and_its_span_is_our_parent(folder, otlp, mode, era):
    folder.add("unruly")
    script = Path(__file__).with_name("official_client.py")
    client = run(sys.executable, script, mode, BELLJAR, folder, env=otlp.env)
    assert client.returncode == 0, client.stderr
    seen = json.loads(client.stdout)
    assert (seen["era"], seen["count"], seen["failed"]) == (era, {"result": 1}, True)
    assert "unruly_ping" in seen["tools"]
    assert len(calls(otlp)) == 2
    for ours in calls(otlp):
        only(otlp.spans(), kind="CLIENT", span_id=ours["parent_span_id"], trace_id=ours["trace_id"])


def test_the_example_agent_gets_a_tools_spans_in_its_own_trace(otlp):
    arguments = ["tools", "search_runbooks", '{"query": "checkout latency"}']
    env = otlp.env | {"PATH": f"{BELLJAR.parent}:{os.environ['PATH']}"}
    agent = run(sys.executable, "examples/python-agent/agent.py", *arguments, env=env, cwd=ROOT)
    assert agent.returncode == 0, agent.stderr
    assert "high-latency.md" in agent.stdout

    root = only(otlp.spans(), name="invoke_agent python-agent")
    assert f"trace {root['trace_id']}" in agent.stderr
    [server] = calls(otlp)
    only(otlp.spans(), span_id=server["parent_span_id"], parent_span_id=root["span_id"])
    assert having(otlp.spans(), parent_span_id=server["span_id"], service="search_runbooks")
