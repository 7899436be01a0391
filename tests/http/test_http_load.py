"""Many connections, and a caller that ignores its rate."""

import resource
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from http_client import ALICE, BOB, Client, callers, ready
from support import ERAS, error_type, eventually, text
from support.usage import MIB, resident


@pytest.mark.parametrize("era", ERAS)
def test_a_thousand_open_connections_are_served_in_bounded_memory(folder, serve_http, era):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    folder.add("echo", "[limits]\nconcurrency = 1000")
    folder.settings(callers())
    host = ready(serve_http())
    assert text(Client(host.base, ALICE).echo().result) == "hi"
    before = resident(host)

    clients = [Client(host.base, ALICE).speaking(era) for _ in range(1000)]
    for turn in range(3):
        words = [f"{turn} {number}" for number in range(len(clients))]
        for client, said in zip(clients, words, strict=True):
            client.send("tools/call", {"name": "echo", "arguments": {"text": said}})
        assert [text(client.finish().result) for client in clients] == words
    assert resident(host) - before < 400 * MIB


def test_a_caller_over_its_rate_takes_no_place_in_a_tool_s_queue(folder, serve_http, upstream):
    """With one slot, any of Bob's calls that got past the rate would block Alice for good."""
    manifest = f'[limits]\nconcurrency = 1\ntimeout = "1h"\n[[http]]\nallow = "{upstream.url}/"'
    folder.add("unruly", manifest)
    folder.settings(callers(bob='rate = "1/h"'))
    upstream.routes["/held"] = upstream.hold
    host = serve_http()
    assert text(Client(host.base, BOB).call("unruly_ping").result) == "pong"
    outcomes, done = [], Event()

    def flood():
        bob = Client(host.base, BOB)
        while not done.is_set():
            answer = bob.call("unruly_drain", {"url": f"{upstream.url}/held"})
            outcomes.append(error_type(answer.result))

    with ThreadPoolExecutor(32) as pool:
        floods = [pool.submit(flood) for _ in range(32)]
        try:
            eventually(lambda: len(outcomes) > 100)
            alice = Client(host.base, ALICE)
            assert {text(alice.call("unruly_ping").result) for _ in range(100)} == {"pong"}
        finally:
            done.set()
    assert [each.exception() for each in floods] == [None] * 32
    assert set(outcomes) == {"rate_limited"}
    assert upstream.requests == []
