"""What the cases under `node/` expect of their web server."""

import gzip
import json
from collections.abc import Iterator

from support.upstream import Reply, Request, Upstream

# How a body is framed and compressed is up to whoever holds the connection.
CONNECTION = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding"}
TRACE = {"traceparent", "tracestate"}


def described(request: Request) -> dict[str, object]:
    """A request, without what the host may do differently from Node."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    # The host supplies these two where a request has none.
    headers.setdefault("accept", "*/*")
    if headers.get("user-agent", "").startswith("Belljar/"):
        del headers["user-agent"]
    return {
        "method": request.method,
        "path": request.path,
        "headers": {name: headers[name] for name in sorted(headers.keys() - CONNECTION - TRACE)},
        "body": request.body.decode(errors="replace"),
    }


def add_routes(server: Upstream) -> None:
    def drip() -> Iterator[bytes]:
        yield b"first"
        server.released.wait()

    server.routes |= {
        "/echo": lambda request: Reply(json.dumps(described(request))),
        "/text": Reply("é and 😀", headers={"X-Answer": "42", "Set-Cookie": "a=1, b"}),
        "/missing": Reply("gone", 404),
        "/gzip": Reply(gzip.compress(b"unpacked"), headers={"Content-Encoding": "gzip"}),
        "/large": Reply(json.dumps(["é" * 100] * 5000, ensure_ascii=False)),
        "/302": Reply("", 302, {"Location": "/echo?moved"}),
        "/307": Reply("", 307, {"Location": "echo"}),
        "/circle": Reply("", 302, {"Location": "/circle"}),
        "/drip": lambda _: Reply(drip()),
        "/hold": server.hold,
        "/cut": Reply("short", headers={"Content-Length": "99", "Connection": "close"}),
    }
