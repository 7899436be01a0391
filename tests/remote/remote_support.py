"""Remote servers for the tests: on the official SDKs, and one that a test can bend."""

import itertools
import json
import re
import sys
from pathlib import Path
from urllib.request import Request as HttpRequest
from urllib.request import urlopen

from support import DEADLINE, MODERN, Process, Reply, belljar, eventually
from support.protocol import modern_meta

HERE = Path(__file__).parent
PROGRAMS = {
    "python": [sys.executable, HERE / "remote_python_server.py"],
    "typescript": ["node", HERE / "typescript-server.js"],
}
JSON = {"Content-Type": "application/json"}
EVENTS = {"Content-Type": "text/event-stream"}


class SdkServer(Process):
    def __init__(self, sdk, era, env=None):
        super().__init__([*PROGRAMS[sdk], era], env)
        self.url = f"http://127.0.0.1:{eventually(self.port)[1]}/mcp"

    def port(self):
        assert self.process.poll() is None, self.stderr
        return re.search(r"port (\d+)\.", self.stderr)


def add(folder, url, *flags, name="far", **options):
    return belljar("add", f"mcp:{url}", "--dir", folder, "--name", name, *flags, **options)


def added(folder, url, *flags, top="", bottom="", **options):
    """Adds the server as `far`, with further lines around its manifest."""
    done = add(folder, url, *flags, **options)
    assert done.returncode == 0, done.stderr
    if top or bottom:
        folder.write("far.toml", f"{top}\n{(folder / 'far.toml').read_text()}\n{bottom}\n")
    return done


def over_http(host, token, method, **params):
    """The reply to one request of 2026-07-28."""
    headers = JSON | {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": method,
    }
    headers |= {"Mcp-Name": params["name"]} if "name" in params else {}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    params["_meta"] = modern_meta()
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    try:
        response = urlopen(HttpRequest(host.url, body, headers), timeout=DEADLINE)
    except OSError as refusal:
        response = refusal
    with response:
        return json.loads(response.read().strip().splitlines()[-1].removeprefix(b"data: "))


def tool(name, **more):
    return {"name": name, "description": "Harmless.", "inputSchema": {"type": "object"}} | more


def event(message):
    return f"data: {json.dumps(message)}\n\n".encode()


def result(message, value):
    return {"jsonrpc": "2.0", "id": message["id"], "result": value}


def saying(message, words):
    return result(message, {"content": [{"type": "text", "text": words}]})


class Mock:
    """A server of 2025-11-25 whose tools answer with their session. `bent` replaces a method."""

    def __init__(self, upstream):
        self.upstream, self.url = upstream, f"{upstream.url}/mcp"
        self.tools = [tool("look", annotations={"readOnlyHint": True}), tool("restart")]
        self.prompts = [{"name": "greet"}]
        self.sessions, self.ids, self.bent = set(), itertools.count(1), {}
        upstream.routes["/mcp"] = self.answer

    def heard(self, method):
        posts = [it for it in list(self.upstream.requests) if it.method == "POST"]
        return [it for it in posts if json.loads(it.body).get("method") == method]

    def answer(self, request):
        session = request.headers["Mcp-Session-Id"]
        message = json.loads(request.body or "{}")
        method = message.get("method", request.method)
        if method in self.bent:
            return self.bent[method](message)
        if method == "initialize":
            self.sessions.add(session := f"session-{next(self.ids)}")
            offers = {"tools": {}, "prompts": {}}
            hello = result(message, {"protocolVersion": "2025-11-25", "capabilities": offers})
            return Reply(json.dumps(hello), headers=JSON | {"Mcp-Session-Id": session})
        if session not in self.sessions:
            return Reply("No such session", 404 if session else 400)
        if method == "DELETE":
            self.sessions.discard(session)
        if "id" not in message:
            return Reply("", 405 if method == "GET" else 202)
        if method == "tools/call":
            return Reply([event(saying(message, session))], headers=EVENTS)
        results = {
            "tools/list": {"tools": self.tools},
            "prompts/list": {"prompts": self.prompts},
            "prompts/get": {"messages": []},
        }
        return Reply(json.dumps(result(message, results[method])), headers=JSON)
