"""The published servers of `corpus.toml`, and what is observed of each."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from node_routes import described
from support import Json, Reply, Request, Upstream

CORPUS = tomllib.loads((Path(__file__).parent / "corpus.toml").read_text())
# npm takes no version of a dependency that is newer than this, which pins the whole tree.
PINNED = {"npm_config_before": CORPUS["before"]}
FILES = {"notes.txt": "first\nsecond é\nthird\n", "docs/plan.md": "# Plan\n"}


@dataclass
class Server:
    name: str
    package: str
    ci: bool = False
    bin: str | None = None
    memory: str | None = None
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    calls: list[tuple[str, Json]] = field(default_factory=list)
    replies: dict[str, Any] = field(default_factory=dict)
    varies: list[str] = field(default_factory=list)


SERVERS = {name: Server(name, **entry) for name, entry in CORPUS["servers"].items()}


class Replies(dict[str, Any]):
    """Routes that answer with the JSON of the first pattern that a request matches."""

    def get(self, *_: Any) -> Callable[[Request], Reply]:
        return self.answer

    def answer(self, request: Request) -> Reply:
        line = f"{request.method} {request.path}"
        found = [body for pattern, body in self.items() if re.search(pattern, line)]
        body, status = (found[0], 200) if found else ({"message": "Not found"}, 404)
        text = body if isinstance(body, str) else json.dumps(body)
        return Reply(text, status, {"Content-Type": "application/json"})


class Trial:
    """One server, with a mock and a folder of its own."""

    def __init__(self, server: Server, mock: Upstream, data: Path) -> None:
        self.server, self.mock = server, mock
        self.places = {"{mock}": mock.url, "{data}": str(data)}
        self.args, self.env = self.placed(server.args), self.placed(server.env)
        mock.routes = Replies(server.replies)
        for name, content in FILES.items():
            (data / name).parent.mkdir(parents=True, exist_ok=True)
            (data / name).write_text(content)

    def placed(self, value: Any) -> Any:
        text = json.dumps(value)
        for mark, place in self.places.items():
            text = text.replace(mark, place)
        return json.loads(text)

    def comparable(self, value: Any) -> Any:
        """Without what differs from run to run."""
        text = json.dumps(value)
        for mark, place in self.places.items():
            text = text.replace(place, mark)
        for pattern in self.server.varies:
            text = re.sub(pattern, "…", text)
        return json.loads(text)

    def observe(self, tools: list[Json], call: Callable[[str, Json], Json]) -> Json:
        """Makes the server's calls, and returns all that must be as under Node."""
        calls = []
        for tool, arguments in self.server.calls:
            self.mock.requests.clear()
            result = call(tool, self.placed(arguments))
            calls.append(
                {
                    "tool": tool,
                    "failed": result.get("isError", False),
                    "content": result.get("content"),
                    "structured": result.get("structuredContent"),
                    "requests": [described(request) for request in self.mock.requests],
                }
            )
        parts = ["title", "description", "inputSchema", "outputSchema", "annotations"]
        listed = {tool["name"]: {part: tool.get(part) for part in parts} for tool in tools}
        return self.comparable({"tools": listed, "calls": calls})
