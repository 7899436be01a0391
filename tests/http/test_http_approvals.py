"""Approvers, read-only callers and kept instances, on a host that callers share."""

import json

import pytest
from http_client import ALICE, BOB, Client, callers, ready
from support import ERAS, belljar, error_type, eventually, text
from support.approvals import decide, held, pending
from support.approving_clients import declines_then_approves, every_way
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


@every_way
def test_the_official_clients_approve_and_decline(folder, serve_http, upstream, way):
    arguments = add_writer(folder, upstream, "true")
    declines_then_approves(way, folder, serve_http, "writer_post", arguments)
    assert len(upstream.requests) == 1
