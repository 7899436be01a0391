"""The official clients, each of which makes one call twice: it declines, and then approves."""

import asyncio
import json
from collections.abc import Callable
from contextlib import AsyncExitStack

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from support.folder import Folder
from support.paths import BELLJAR, ROOT
from support.process import DEADLINE, environment, run
from support.protocol import ERAS, MODERN, Json
from support.served import HttpHost

TOKEN = "approving-0123456789abcdef"


def python(where: list[str], era: str, call: Json) -> Json:
    actions, shown = ["decline", "accept"], []

    async def answer(context, params):
        shown.append(params.message)
        return ElicitResult(action=actions.pop(0))

    async def use():
        async with asyncio.timeout(DEADLINE), AsyncExitStack() as stack:
            target, *rest = where
            if target.startswith("http://"):
                headers = {"Authorization": f"Bearer {rest[0]}"}
                web = httpx2.AsyncClient(headers=headers, timeout=DEADLINE, trust_env=False)
                await stack.enter_async_context(web)
                server = streamable_http_client(target, http_client=web)
            else:
                server = StdioServerParameters(command=target, args=rest, env=environment())
            mode = "auto" if era == MODERN else "legacy"
            client = Client(server, mode=mode, elicitation_callback=answer)
            await stack.enter_async_context(client)
            failed = [(await client.call_tool(**call)).is_error for _ in range(2)]
            return {"revision": client.protocol_version, "shown": shown, "failed": failed}

    return asyncio.run(use())


def typescript(where: list[str], era: str, call: Json) -> Json:
    script = ROOT / "tests/http/typescript-approver.js"
    done = run("node", script, json.dumps(call), "modern" if era == MODERN else "legacy", *where)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


every_way = pytest.mark.parametrize(
    "way",
    [
        pytest.param((client, transport, era), id=f"{client.__name__}-{transport}-{era}")
        for client in [python, typescript]
        for transport in ["stdio", "http"]
        for era in ERAS
    ],
)


def declines_then_approves(
    way: tuple[Callable[..., Json], str, str],
    folder: Folder,
    serve_http: Callable[[], HttpHost],
    tool: str,
    arguments: Json,
) -> None:
    """`tool` must post to the `url` of its arguments."""
    client, transport, era = way
    folder.settings(f'[callers.ada]\ntoken = "{TOKEN}"\n')
    stdio = [str(BELLJAR), "serve", str(folder)]
    where = [serve_http().url, TOKEN] if transport == "http" else stdio
    seen = client(where, era, {"name": tool, "arguments": arguments})
    assert (seen["revision"], [bool(it) for it in seen["failed"]]) == (era, [True, False])
    assert [f"POST {arguments['url']}\n" in message for message in seen["shown"]] == [True, True]
