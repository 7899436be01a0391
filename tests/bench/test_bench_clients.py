"""The benchmark replays `bench/clients.json`, which must be what the official clients send."""

import asyncio
import json
from functools import partial

import httpx2
import pytest
from mcp import Client
from support import DEADLINE, ROOT, Reply, Request, run

DIALECTS = json.loads((ROOT / "bench/clients.json").read_text())
# The benchmark's client writes these itself, as it does those that start with `mcp-`.
COMMON = {"host", "accept", "content-type", "content-length"}


def python(url: str) -> None:
    async def ignore(*_):
        pass

    async def use():
        async with asyncio.timeout(DEADLINE), Client(url, elicitation_callback=ignore) as client:
            await client.call_tool("echo", {"text": "hello"}, progress_callback=ignore)

    asyncio.run(use())


def typescript(major: str, url: str) -> None:
    done = run("node", ROOT / "tests/bench/client.js", major, url)
    assert done.returncode == 0, done.stderr


CLIENTS = {
    "Python client": python,
    "TypeScript client 2": partial(typescript, "2"),
    "TypeScript client 1": partial(typescript, "1"),
}


def relay(url: str, request: Request) -> Reply:
    if request.method != "POST":
        return Reply(status=405)
    headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
    got = httpx2.post(url, content=request.body, headers=headers, timeout=DEADLINE, trust_env=False)
    kept = {name: got.headers[name] for name in {"content-type", "mcp-session-id"} & {*got.headers}}
    return Reply(got.content, got.status_code, kept)


@pytest.mark.parametrize("name", DIALECTS)
def test_a_client_sends_what_the_benchmark_replays(name, folder, serve_http, upstream):
    folder.add("echo")
    upstream.routes["/mcp"] = partial(relay, serve_http().url)
    CLIENTS[name](f"{upstream.url}/mcp")

    dialect = DIALECTS[name]
    [call] = [each for each in upstream.requests if b"tools/call" in each.body]
    values = {"id": json.loads(call.body)["id"], "tool": "echo", "arguments": '{"text":"hello"}'}
    pieces = dialect["call"].split("$")
    assert call.body.decode() == "".join(str(values.get(piece, piece)) for piece in pieces)
    assert call.headers["mcp-protocol-version"] == dialect["version"]
    assert (
        json.dumps(dialect["capabilities"]).replace(" ", "").encode() in upstream.requests[0].body
    )

    sent = {name.lower(): value for name, value in call.headers.items()}
    others = {name for name in sent if not name.startswith("mcp-")} - COMMON
    assert others == dialect["headers"].keys()
