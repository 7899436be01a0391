"""A web server on loopback that remembers requests and answers as a test tells it to."""

import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Request:
    method: str
    path: str
    """With the query, as it was sent."""
    headers: Message
    body: bytes
    client_port: int


@dataclass
class Reply:
    body: str | bytes | Iterable[bytes] = "ok"
    """An iterable is streamed, and may never end."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Upstream(ThreadingHTTPServer):
    """Answers from `routes`, by path without the query, and otherwise with 200 `ok`."""

    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.requests: list[Request] = []
        self.routes: dict[str, Reply | Callable[[Request], Reply]] = {}
        self.released = threading.Event()

    def hold(self, _: Request) -> Reply:
        """A route that answers only once `released` is set."""
        self.released.wait()
        return Reply()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Upstream

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = bytearray()
        while True:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                return bytes(body)

    def answer(self) -> None:
        # `self.path` has leading slashes merged.
        path = self.requestline.split()[1]
        request = Request(self.command, path, self.headers, self.body(), self.client_address[1])
        self.server.requests.append(request)
        route = self.server.routes.get(path.partition("?")[0], Reply())
        reply = route(request) if callable(route) else route
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        whole = isinstance(body, bytes)
        framing = {"Content-Length": str(len(body))} if whole else {"Connection": "close"}
        self.send_response(reply.status)
        for name, value in (framing | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines([body] if whole else body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer
    do_OPTIONS = do_TRACE = do_CONNECT = answer

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps a line per request out of test reports."""


@contextmanager
def upstream_server(tls: ssl.SSLContext | None = None) -> Iterator[Upstream]:
    with Upstream(tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
