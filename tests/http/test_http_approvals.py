"""Approvers, read-only callers and kept instances, on a host that callers share."""

import asyncio
import json
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
import pytest
from http_client import ALICE, BOB, Client, callers, ready
from mcp import Client as OfficialClient
from mcp import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult
from support import (
    BELLJAR,
    DEADLINE,
    ERAS,
    MODERN,
    belljar,
    environment,
    error_type,
    eventually,
    run,
    text,
)
from support.approvals import decide, held, pending
from support.unruly import allow, mount

CAROL = "carol-0123456789abcdef"


def add_writer(folder, upstream, approve):
    folder.add("writer", allow(upstream.url, 'methods = ["POST"]', f"approve = {approve}"))
    return {"url": f"{upstream.url}/restart", "body": "checkout"}


def test_only_another_approver_who_may_call_the_tool_decides(folder, serve_http, upstream, otlp):
    arguments = add_writer(folder, upstream, '"operator"')
    others = f'[callers.carol]\ntoken = "{CAROL}"\napprover = true\ntools = ["echo"]\n'
    plain = f'[callers.dave]\ntoken = "{CAROL}x"\n'
    folder.settings(
        callers("approver = true", "approver = true\nread_only = true") + others + plain
    )
    host = ready(serve_http(env=otlp.env))
    alice = Client(host.base, ALICE)
    alice.send("tools/call", {"name": "writer_post", "arguments": arguments})
    id = held(folder)["id"]

    def remotely(token, *command):
        return belljar(*command, "--url", host.url, "--json", env={"BELLJAR_TOKEN": token})

    assert [json.loads(remotely(token, "approvals").stdout) for token in [ALICE, CAROL]] == [[], []]
    for token, why in [
        (ALICE, "own call"),
        (CAROL, "no write waits"),
        (f"{CAROL}x", "no approver"),
        ("wrong", "401"),
    ]:
        refused = remotely(token, "approve", id)
        assert refused.returncode == 1 and why in refused.stderr
    [write] = json.loads(remotely(BOB, "approvals").stdout)
    assert (write["id"], write["caller"], upstream.requests) == (id, "alice", [])
    decide(id, "approve", "--url", host.base, env={"BELLJAR_TOKEN": BOB})
    assert text(alice.finish().result) == "sent 1" and host.terminate() == 0
    [audit] = [log["attributes"] for log in otlp.logs() if "belljar.decision" in log["attributes"]]
    assert (audit["enduser.id"], audit["belljar.approver"]) == ("alice", "bob")


def test_without_authentication_nobody_decides_over_http(folder, serve_http):
    assert Client(ready(serve_http()).base).http("GET", "/approvals").status == 403


@pytest.mark.parametrize("era", ERAS)
def test_a_client_that_hangs_up_withdraws_its_write(folder, serve_http, upstream, era):
    arguments = add_writer(folder, upstream, '"operator"')
    client = Client(ready(serve_http()).base).speaking(era)
    client.send("tools/call", {"name": "writer_post", "arguments": arguments})
    held(folder)
    client.close()
    eventually(lambda: pending(folder) == [])
    assert upstream.requests == []


def test_a_read_only_caller_cannot_use_a_handle_that_another_opened(folder, serve_http, tmp_path):
    (data := tmp_path / "data").mkdir()
    folder.add("writer", 'instance = "persistent"\n' + mount(data, write=True))
    folder.settings(callers(bob="read_only = true"))
    host = ready(serve_http())
    outcomes = [
        error_type(
            Client(host.base, token)
            .call("writer_append", {"path": "/data/log", "text": token[0]})
            .result
        )
        for token in [ALICE, BOB]
    ]
    assert outcomes == [None, "read_only"] and (data / "log").read_text() == "a"


def count(client):
    result = client.call("unruly_count").result
    return result["structuredContent"]["result"], "was lost" in text(result)


def test_each_caller_has_its_own_instance_and_hears_when_it_is_lost(folder, serve_http):
    folder.add("unruly", 'instance = "per-caller"')
    folder.settings(callers())
    host = ready(serve_http())
    alice, bob = Client(host.base, ALICE), Client(host.base, BOB)
    assert [count(it)[0] for it in [alice, alice, bob, alice]] == [1, 2, 1, 3]
    assert "state was lost" in text(alice.call("unruly_panic", {"message": "no"}).result)
    assert [count(alice), count(bob)] == [(1, False), (2, False)]
    folder.write("unruly.toml", 'instance = "per-caller"\n[env]\nA = "1"')
    assert eventually(lambda: (seen := count(bob))[0] == 1 and seen) == (1, True)
    assert count(bob) == (2, False)


def test_without_authentication_only_a_session_keeps_an_instance(folder, serve_http):
    folder.add("unruly", 'instance = "per-caller"')
    host = ready(serve_http())
    stateless, first, *others = [Client(host.base)] + [
        Client(host.base).speaking(ERAS[1]) for _ in range(65)
    ]
    assert [count(it)[0] for it in [stateless, stateless, first, first]] == [1, 1, 1, 2]
    assert {count(it) for it in others} == {(1, False)}
    assert count(first) == (1, True), "the one used longest ago made room"


@pytest.fixture(params=["stdio", "http"])
def target(request, folder, serve_http):
    folder.settings(callers())
    return lambda: (
        serve_http().url if request.param == "http" else [str(BELLJAR), "serve", str(folder)]
    )


@pytest.mark.parametrize("era", ERAS)
def test_the_python_client_approves_and_declines(folder, upstream, target, era):
    arguments, actions = add_writer(folder, upstream, "true"), ["decline", "accept"]

    async def answer(context, params):
        assert f"POST {arguments['url']}" in params.message
        return ElicitResult(action=actions.pop(0))

    async def use(where):
        async with asyncio.timeout(DEADLINE), AsyncExitStack() as stack:
            if isinstance(where, str):
                web = httpx2.AsyncClient(
                    headers={"Authorization": f"Bearer {ALICE}"}, timeout=DEADLINE, trust_env=False
                )
                server = streamable_http_client(
                    where, http_client=await stack.enter_async_context(web)
                )
            else:
                server = StdioServerParameters(command=where[0], args=where[1:], env=environment())
            client = OfficialClient(
                server, mode="auto" if era == MODERN else "legacy", elicitation_callback=answer
            )
            await stack.enter_async_context(client)
            return [(await client.call_tool("writer_post", arguments)).is_error for _ in range(2)]

    assert asyncio.run(use(target())) == [True, False] and len(upstream.requests) == 1


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_typescript_client_approves_and_declines(folder, upstream, target, era):
    call = json.dumps({"name": "writer_post", "arguments": add_writer(folder, upstream, "true")})
    where = target()
    where = [where, ALICE] if isinstance(where, str) else where
    done = run("node", Path(__file__).with_name("typescript-approver.js"), call, era, *where)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [True, False] and len(upstream.requests) == 1
