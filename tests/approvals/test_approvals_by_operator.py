"""A write that waits for `belljar approve`, and every way for that wait to end."""

import random
from collections import Counter

import pytest
from approvals_client import Asked
from support import ERAS, belljar, error_type, eventually, text
from support.approvals import ACCEPT, ASKS, DECLINE, decide, held, pending


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(("approve", "capabilities"), [('"operator"', ASKS), ("true", {})])
def test_the_operator_approves_and_declines(
    writer, folder, serve, upstream, era, approve, capabilities
):
    arguments = writer(approve)
    host = serve(era=era, capabilities=capabilities)
    for verb, outcome in [("decline", "declined"), ("approve", None)]:
        id = host.start_call("writer_post", arguments)
        write = held(folder)
        assert upstream.requests == [] and "host-only" not in str(write)
        assert f"  | POST {arguments['url']}" in belljar("approvals").stdout
        decide(write["id"], verb)
        assert error_type(host.result(id)) == outcome
        again = belljar("approve", write["id"])
        assert again.returncode == 1 and "no write waits" in again.stderr
    assert len(upstream.requests) == 1 and pending(folder) == []


def test_progress_names_the_approval_again_and_again(writer, folder, serve):
    arguments = writer('"operator"')
    host = serve()
    host.start_call("writer_post", arguments, {"progressToken": "p"})
    id = held(folder)["id"]
    eventually(lambda: len(host.heard("notifications/progress")) == 2)
    first, second = (it["params"] for it in host.heard("notifications/progress"))
    assert (
        id in first["message"]
        and id in second["message"]
        and first["progress"] < second["progress"]
    )


@pytest.mark.parametrize("ending", ["cancel", "close", "terminate", "kill"])
def test_nothing_is_sent_once_the_call_or_its_host_has_gone(
    writer, folder, serve, upstream, ending
):
    arguments = writer('"operator"')
    host = serve()
    id = host.start_call("writer_post", arguments)
    write = held(folder)
    {
        "cancel": lambda: host.cancel(id),
        "close": host.close,
        "terminate": host.terminate,
        "kill": host.process.kill,
    }[ending]()
    eventually(lambda: pending(folder) == [])
    assert belljar("approve", write["id"]).returncode == 1 and upstream.requests == []


def test_an_approval_does_not_outlast_its_grant(writer, folder, serve, upstream):
    arguments = writer('"operator"')
    host = serve()
    id = host.start_call("writer_post", arguments)
    write = held(folder)
    folder.write("writer.toml", "# Nothing.")
    eventually(
        lambda: (
            error_type(host.call("writer_post", arguments | {"times": 0})) is None
            and "loaded" in host.stderr
        )
    )
    decide(write["id"], "approve")
    assert error_type(host.result(id)) == "declined" and upstream.requests == []


def test_waiting_calls_are_bounded(writer, folder, serve):
    arguments = writer('"operator"')
    host = serve()
    ids = [host.start_call("writer_post", arguments) for _ in range(140)]
    eventually(lambda: len(pending(folder)) + sum(id in host.replies for id in ids) == 140)
    refused = [host.result(id) for id in ids if id in host.replies]
    assert len(refused) >= 12 and all("too many" in text(result) for result in refused)


@pytest.mark.parametrize("seed", range(3))
def test_no_interleaving_sends_an_unapproved_or_doubled_write(
    writer, folder, serve, upstream, seed
):
    chance, arguments = random.Random(seed), writer()
    manifest = (folder / "writer.toml").read_text()
    host, open_calls, spent, approved = serve(capabilities=ASKS), [], [], set()
    for step in range(150):
        action = chance.choice(
            ["start"] * 3 + ["approve"] * 4 + ["decline", "retry", "cancel", "reload"]
        )
        if action == "start" or not open_calls:
            open_calls.append(
                Asked(host, "writer_post", arguments | {"times": chance.randint(1, 3)})
            )
        elif action == "reload":
            folder.write("writer.toml", f'{manifest}\n[env]\nSTEP = "{step}"\n')
        elif action == "retry":
            for again in chance.sample(spent, min(2, len(spent))):
                assert "error" in host.request("tools/call", again)
        else:
            call = open_calls.pop(chance.randrange(len(open_calls)))
            if "inputRequests" not in call.result():
                continue
            if action != "decline":
                approved.add(call.question()["message"].split()[-1])
            spent.append(call.retry(ACCEPT))
            call.answer(DECLINE if action == "decline" else ACCEPT)
            if action == "cancel":
                host.cancel(call.id)
                spent.pop()
            else:
                call.result()
                open_calls.append(call)
    assert host.close() == 0
    sent = Counter(request.headers["X-Key"] for request in upstream.requests)
    assert len(sent) > 5 and set(sent) <= approved and max(sent.values()) == 1
