"""Fixtures that run the agent on a stand-in for a provider, with tools from a Python server."""

import json

import pytest
from agent_providers import KEY, Anthropic, OpenAi, Responses
from agent_support import PEER, Trace, announced, ask

APIS = [Anthropic, OpenAi, Responses]


@pytest.fixture(scope="module")
def peer():
    with announced([*PEER, "http"]) as server:
        yield server


@pytest.fixture(params=["streamed", "whole"])
def streamed(request):
    return request.param == "streamed"


@pytest.fixture(params=APIS)
def model(request, streamed, upstream, otlp, peer, tmp_path):
    """`model.ask(*replies)` runs the agent, and gives its report and trace."""
    model = request.param(upstream)
    model.env |= otlp.env | {"BELLJAR_STATE_DIR": tmp_path / "state"}
    model.env |= {} if streamed else {"LLM_STREAM": "off"}

    def run(*replies, flags=(), env=None, question="What is up?", **options):
        model.script = list(replies)
        env = model.env | (env or {})
        report = ask(question, "--url", peer.url, *flags, env=env, **options)
        assert model.broken_rules == []
        assert KEY not in json.dumps(report) and KEY.encode() not in otlp.exported()
        return report, Trace(otlp, report["trace_id"])

    model.ask = run
    return model
