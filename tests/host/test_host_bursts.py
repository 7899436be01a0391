"""Many calls in one write over stdio, of which a second thread takes half."""

import json

import pytest
from support import ERAS, text
from support.unruly import assert_serves


def burst(host, tool, arguments):
    calls = [host.message("tools/call", {"name": tool, "arguments": each}) for each in arguments]
    host.write("".join(json.dumps(call) + "\n" for call in calls).encode())
    return [call["id"] for call in calls]


@pytest.mark.parametrize("era", ERAS)
def test_each_call_is_answered_and_traced_though_the_input_ends(folder, serve, otlp, era):
    folder.add("echo")
    host, words = serve(era=era, env=otlp.env), [str(number) for number in range(1000)]
    assert host.tools()
    ids = burst(host, "echo", [{"text": word} for word in words])
    assert host.close() == 0
    assert [text(host.result(id)) for id in ids] == words
    assert sum(span["name"] == "tools/call echo" for span in otlp.spans()) == len(ids)


def test_each_call_can_be_cancelled(folder, serve):
    folder.add("unruly", '[limits]\ntimeout = "1h"')
    host = serve()
    assert_serves(host)
    ids = burst(host, "unruly_sleep", [{"milliseconds": 3_600_000}] * 64)
    for id in ids:
        host.cancel(id)
    assert_serves(host)
    assert host.close() == 0
    assert not set(ids) & set(host.replies)


def test_a_kept_instance_gets_its_calls_in_order(folder, serve):
    folder.add("unruly", 'instance = "persistent"')
    host = serve()
    assert host.tools()
    ids = burst(host, "unruly_count", [{}] * 100)
    assert [host.result(id)["structuredContent"]["result"] for id in ids] == list(range(1, 101))
