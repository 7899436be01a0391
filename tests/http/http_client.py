"""A bare MCP client over one HTTP connection, which shows statuses and headers as they are."""

import json
import socket
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection, HTTPResponse
from typing import Any, Self
from urllib.parse import urlsplit

from support import DEADLINE, LEGACY, MODERN, HttpHost, Json, eventually
from support.protocol import CLIENT, modern_meta

ALICE = "alice-0123456789abcdef"
BOB = "bob-0123456789abcdef"
Headers = dict[str, str | None]


def callers(alice: str = "", bob: str = "") -> str:
    """Settings for two callers, each with further lines of its own."""
    return f'[callers.alice]\ntoken = "{ALICE}"\n{alice}\n[callers.bob]\ntoken = "{BOB}"\n{bob}\n'


@dataclass
class Answer:
    status: int
    headers: Message
    body: bytes

    @classmethod
    def of(cls, response: HTTPResponse) -> Self:
        return cls(response.status, response.headers, response.read())

    @property
    def messages(self) -> list[Json]:
        if self.headers["Content-Type"] != "text/event-stream":
            return [json.loads(self.body)]
        lines = self.body.splitlines()
        return [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]

    @property
    def result(self) -> Json:
        assert self.status == 200 and "result" in self.messages[-1], self
        return self.messages[-1]["result"]

    @property
    def error(self) -> Json:
        return self.messages[-1]["error"]


class Client:
    """Speaks 2026-07-28 until `initialize` is called. A header set to `None` is left out."""

    def __init__(self, base: str, token: str | None = None, capabilities: Json | None = None):
        self.connection = HTTPConnection(urlsplit(base).netloc, timeout=DEADLINE)
        self.capabilities = capabilities or {}
        self.headers: Headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": MODERN,
            "Authorization": token and f"Bearer {token}",
        }

    def begin(self, method: str, path: str, body: Any = None, headers: Headers | None = None):
        given = {name: value for name, value in (self.headers | (headers or {})).items() if value}
        self.connection.request(method, path, body, given)

    def finish(self) -> Answer:
        return Answer.of(self.connection.getresponse())

    def http(self, method: str, path: str, body: Any = None, headers: Headers | None = None):
        self.begin(method, path, body, headers)
        return self.finish()

    def send(self, method: str, params: Json | None = None, headers: Headers | None = None):
        """Sends a request without waiting for its answer."""
        params = dict(params or {})
        if self.headers["MCP-Protocol-Version"] == MODERN:
            params["_meta"] = modern_meta(self.capabilities) | params.get("_meta", {})
            name = params.get("name") or params.get("uri")
            headers = {"Mcp-Method": method, "Mcp-Name": name} | (headers or {})
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.begin("POST", "/mcp", json.dumps(body).encode(), headers)

    def request(self, method: str, params: Json | None = None, headers: Headers | None = None):
        self.send(method, params, headers)
        return self.finish()

    def call(
        self, tool: str, arguments: Json | None = None, headers: Headers | None = None, **more: Any
    ) -> Answer:
        params = {"name": tool, "arguments": arguments or {}} | more
        return self.request("tools/call", params, headers)

    def echo(self, words: str = "hi", headers: Headers | None = None, **more: Any) -> Answer:
        return self.call("echo", {"text": words}, headers, **more)

    def names(self, kind: str = "tools") -> list[str]:
        return [each["name"] for each in self.request(f"{kind}/list").result[kind]]

    def initialize(self) -> Answer:
        self.headers |= {"MCP-Protocol-Version": None, "Mcp-Session-Id": None}
        params = {"protocolVersion": LEGACY, "capabilities": self.capabilities}
        answer = self.request("initialize", params | {"clientInfo": CLIENT})
        if session := answer.headers["Mcp-Session-Id"]:
            self.headers |= {"MCP-Protocol-Version": LEGACY, "Mcp-Session-Id": session}
            done = b'{"jsonrpc": "2.0", "method": "notifications/initialized"}'
            assert self.http("POST", "/mcp", done).status == 202
        return answer

    def listen(self) -> HTTPResponse:
        """Opens its era's stream of changes to the tool list."""
        if self.headers["MCP-Protocol-Version"] == MODERN:
            self.send("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        else:
            self.begin("GET", "/mcp")
        return self.connection.getresponse()

    def speaking(self, era: str) -> Self:
        if era == LEGACY:
            assert self.initialize().result["protocolVersion"] == LEGACY
        return self

    def close(self) -> None:
        self.connection.close()

    __del__ = close


def ready(host: HttpHost) -> HttpHost:
    eventually(lambda: Client(host.base).http("GET", "/readyz").status == 200)
    return host


def connect(host: HttpHost, sent: bytes = b"") -> socket.socket:
    """A raw connection on which `sent` has been sent."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(host.base).port), DEADLINE)
    connection.sendall(sent)
    return connection


def answer_on(connection: socket.socket) -> Answer:
    response = HTTPResponse(connection)
    response.begin()
    return Answer.of(response)
