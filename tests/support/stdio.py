"""A bare JSON-RPC client of `belljar serve`, which hides nothing that the host writes."""

import itertools
import json
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from support.paths import BELLJAR
from support.process import DEADLINE, Env, Process
from support.protocol import CLIENT, MODERN, Json, modern_meta


class Session(Process):
    """One host over stdio. `era` is a protocol revision, or `None` to add and send nothing.

    `under` is a command that starts the host.
    """

    def __init__(
        self,
        folder: os.PathLike[str],
        *flags: str,
        era: str | None = MODERN,
        capabilities: Json | None = None,
        env: Env = None,
        under: Sequence[str | Path] = (),
        **options: Any,
    ) -> None:
        super().__init__([*under, BELLJAR, "serve", os.fspath(folder), *flags], env, **options)
        self.meta = modern_meta(capabilities) if era == MODERN else {}
        self.messages: list[Json] = []
        self.replies: dict[Any, Json] = {}
        self.stray_lines: list[bytes] = []
        self.ids = itertools.count(1)
        self.arrival = threading.Condition()
        self.read_lines(self.process.stdout, self.receive)
        if era not in (MODERN, None):
            hello = {"protocolVersion": era, "capabilities": capabilities or {}}
            self.initialized = self.request("initialize", hello | {"clientInfo": CLIENT})["result"]
            self.notify("notifications/initialized")

    def receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            self.stray_lines.append(line)
            return
        with self.arrival:
            self.messages.append(message)
            if "method" not in message:
                self.replies[message.get("id")] = message
            self.arrival.notify_all()

    def until(self, probe: Callable[[], Json | None]) -> Json:
        with self.arrival:
            for _ in range(DEADLINE * 4):
                if found := self.arrival.wait_for(probe, 0.25):
                    return found
                assert self.readers[-1].is_alive(), f"the host has gone: {self.stderr}"
        raise AssertionError(f"no such message came: {self.stderr}")

    def write(self, data: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, message: Json) -> None:
        self.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")

    def notify(self, method: str, params: Json | None = None) -> None:
        self.send({"method": method, "params": params or {}})

    def message(self, method: str, params: Json | None = None, meta: Json | None = None) -> Json:
        """A request under a new id, not yet sent."""
        meta = self.meta | (meta or {})
        params = (params or {}) | ({"_meta": meta} if meta else {})
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}

    def start(self, method: str, params: Json | None = None, meta: Json | None = None) -> int:
        """Sends a request and returns its id."""
        message = self.message(method, params, meta)
        self.send(message)
        return message["id"]

    def reply(self, id: Any) -> Json:
        """The whole message that answers `id`."""
        return self.until(lambda: self.replies.get(id))

    def result(self, id: Any) -> Json:
        reply = self.reply(id)
        assert "result" in reply, reply
        return reply["result"]

    def request(self, method: str, params: Json | None = None, meta: Json | None = None) -> Json:
        """Sends a request and returns the whole reply, be it `result` or `error`."""
        return self.reply(self.start(method, params, meta))

    def start_call(self, tool: str, arguments: Any = None, meta: Json | None = None) -> int:
        return self.start("tools/call", {"name": tool, "arguments": arguments or {}}, meta)

    def call(self, tool: str, arguments: Any = None, meta: Json | None = None) -> Json:
        """A tool's result, which may have `isError`."""
        return self.result(self.start_call(tool, arguments, meta))

    def cancel(self, id: int) -> None:
        self.notify("notifications/cancelled", {"requestId": id})

    def tools(self) -> dict[str, Json]:
        """Every listed tool, by name."""
        tools: dict[str, Json] = {}
        params: Json = {}
        while True:
            page = self.result(self.start("tools/list", params))
            tools |= {tool["name"]: tool for tool in page["tools"]}
            if not page.get("nextCursor"):
                return tools
            params = {"cursor": page["nextCursor"]}

    def heard(self, method: str) -> list[Json]:
        """The host's notifications and requests of one method, so far."""
        return [message for message in self.messages if message.get("method") == method]

    def hear(self, method: str) -> Json:
        """Waits for the host's first notification or request of one method."""
        return self.until(lambda: next(iter(self.heard(method)), None))

    def close(self) -> int:
        """Ends the input, so that telemetry is flushed, and returns the exit code."""
        assert self.process.stdin
        self.process.stdin.close()
        return self.wait()

    def __exit__(self, *failure: object) -> None:
        super().__exit__(*failure)
        assert not self.stray_lines, "something other than protocol reached stdout"
