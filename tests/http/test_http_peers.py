"""The official Python and TypeScript clients and the Inspector, on both transports and eras."""

import asyncio
import json
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
import pytest
from http_client import ALICE, callers
from http_fixture import add_conformance
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult
from support import BELLJAR, DEADLINE, ERAS, MODERN, environment, run, text

pytestmark = pytest.mark.parametrize("era", ERAS)

EXPECTED = {
    "listed": True,
    "echoed": "héllo",
    "failed": True,
    "elicited": "Ada likes green.",
    "resource": "test://static-text",
    "prompt": "user",
    "progress": [0, 50, 100],
}


@pytest.fixture(params=["stdio", "http"])
def target(request, folder, serve_http) -> str | list[str]:
    """A URL, or a command."""
    folder.add("echo")
    add_conformance(folder)
    folder.settings(callers())
    return serve_http().url if request.param == "http" else [str(BELLJAR), "serve", str(folder)]


def era_name(era: str) -> str:
    return "modern" if era == MODERN else "legacy"


def test_the_python_client(target, era):
    progress = []

    async def note(done, total, message):
        progress.append(done)

    async def fill_in(context, params):
        return ElicitResult(action="accept", content={"name": "Ada", "color": "green"})

    async def use(client):
        await client.call_tool("test_tool_with_progress", progress_callback=note)
        elicited = await client.call_tool("test_input_required_result_multi_round")
        return {
            "revision": client.protocol_version,
            "listed": any(tool.name == "echo" for tool in (await client.list_tools()).tools),
            "echoed": (await client.call_tool("echo", {"text": "héllo"})).content[0].text,
            "failed": (await client.call_tool("test_error_handling")).is_error,
            "elicited": elicited.content[0].text,
            "resource": (await client.read_resource("test://static-text")).contents[0].uri,
            "prompt": (await client.get_prompt("test_simple_prompt")).messages[0].role,
            "progress": progress,
        }

    async def connect_and_use():
        async with asyncio.timeout(DEADLINE), AsyncExitStack() as stack:
            if isinstance(target, str):
                headers = {"Authorization": f"Bearer {ALICE}"}
                web = httpx2.AsyncClient(headers=headers, timeout=DEADLINE, trust_env=False)
                await stack.enter_async_context(web)
                server = streamable_http_client(target, http_client=web)
            else:
                program, *arguments = target
                server = StdioServerParameters(command=program, args=arguments, env=environment())
            mode = "auto" if era == MODERN else "legacy"
            client = Client(server, mode=mode, elicitation_callback=fill_in)
            return await use(await stack.enter_async_context(client))

    assert asyncio.run(connect_and_use()) == EXPECTED | {"revision": era}


def test_the_typescript_client(target, era):
    where = [target, ALICE] if isinstance(target, str) else target
    done = run("node", Path(__file__).with_name("typescript-client.js"), era_name(era), *where)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == EXPECTED | {"revision": era}


def test_the_inspector(target, era, tmp_path):
    if isinstance(target, str):
        where = [target, "--transport", "http", "--header", f"Authorization: Bearer {ALICE}"]
    else:
        where = [*target, "-e", f"BELLJAR_CACHE_DIR={environment()['BELLJAR_CACHE_DIR']}"]
    options = ["--protocol-era", era_name(era), "--connect-timeout", "0", "--method", "tools/call"]
    call = ["--tool-name", "echo", "--tool-arg", "text=héllo"]
    done = run("mcp-inspector", "--cli", *where, *options, *call, env={"HOME": tmp_path})
    assert done.returncode == 0, done.stderr
    assert text(json.loads(done.stdout)) == "héllo"
