"""Running the agent, and reading its traces."""

import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path

from support import AGENT, Process, eventually, run
from support.tracing import having, only

HERE = Path(__file__).parent
PEER = [sys.executable, str(HERE / "agent_peer.py")]
CAPTURE = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}


def agent(*arguments, cwd=HERE, **options):
    """Runs away from the repository's root, where a developer's .env would apply."""
    return run(AGENT, *arguments, cwd=cwd, **options)


def ask(question, *flags, **options):
    """The JSON report, with the exit code under `exit`."""
    done = agent("ask", "--json", *flags, question, **options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout) | {"exit": done.returncode, "stderr": done.stderr}


def call(tool, **arguments):
    return f"call {tool} {json.dumps(arguments)} "


def servers_file(folder, **servers):
    path = folder / "servers.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


def python_server(mode="stdio", **more):
    return {"command": PEER[0], "args": [PEER[1], mode]} | more


@contextmanager
def announced(command, env=None):
    """Starts a server that prints its URL, which becomes its `url`."""
    with Process(command, env, cwd=HERE) as process:

        def url():
            assert process.process.poll() is None, process.stderr
            return re.search(r"(?:listening on|is at) (http://\S+)\n", process.stderr)

        process.url = eventually(url)[1]
        yield process


class Trace:
    """One run's spans. Making one checks that they are a single tree."""

    def __init__(self, otlp, trace_id):
        self.id = trace_id
        self.spans = sorted(having(otlp.spans(), trace_id=trace_id), key=lambda span: span["start"])
        self.root = only(self.spans, parent_span_id="")
        ids = {span["span_id"] for span in self.spans} | {""}
        assert [span["name"] for span in self.spans if span["parent_span_id"] not in ids] == []
        self.totals = self.root["attributes"]
        self.logs = having(otlp.logs(), trace_id=trace_id, service="sre-copilot")
        self.chats = self.doing("chat")
        self.calls = self.doing("execute_tool")
        self.served = having(self.spans, kind="SERVER")

    def doing(self, operation):
        ours = having(self.spans, service="sre-copilot")
        return [it for it in ours if it["attributes"].get("gen_ai.operation.name") == operation]

    def children(self, span):
        return having(self.spans, parent_span_id=span["span_id"])

    def guardrails(self):
        triggered = having(self.root["events"], name="guardrail.triggered")
        return [event["attributes"]["guardrail.name"] for event in triggered]


def values(spans, key):
    return [span["attributes"].get(key) for span in spans]
