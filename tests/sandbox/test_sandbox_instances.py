"""What an instance starts with, and what it keeps."""

import pytest
from support import error_type, eventually, text
from support.unruly import allow, limits, succeeds

PERSISTENT = 'instance = "persistent"\n'


def count(host):
    return succeeds(host, "count")["structuredContent"]["result"]


def test_a_tool_without_a_manifest_sees_nothing(folder, serve):
    folder.add("unruly")
    seen = succeeds(serve(env={"HOST_SECRET": "hush"}), "look_around")["structuredContent"]
    assert seen == {"environment": [], "config": [], "arguments": [], "mounts": [], "stdin": ""}


def test_each_call_gets_a_fresh_instance(folder, serve):
    folder.add("unruly")
    host = serve()
    assert [count(host) for _ in range(3)] == [1, 1, 1]


def test_a_persistent_instance_keeps_its_state_and_calls_take_turns(folder, serve):
    folder.add("unruly", PERSISTENT)
    host = serve()
    ids = [host.start_call("unruly_count") for _ in range(50)]
    counts = sorted(host.result(id)["structuredContent"]["result"] for id in ids)
    assert counts == list(range(1, 51))
    assert error_type(host.call("unruly_fail", {"message": "politely"})) == "tool_error"
    assert count(host) == 51


@pytest.mark.parametrize(("function", "expected"), [("recurse", "trap"), ("spin", "timeout")])
def test_a_trap_or_timeout_starts_a_new_instance_and_says_so(folder, serve, function, expected):
    folder.add("unruly", PERSISTENT + limits(timeout="1s"))
    host = serve()
    assert [count(host), count(host)] == [1, 2]
    result = host.call(f"unruly_{function}")
    assert error_type(result) == expected
    assert "instance" in text(result)
    assert count(host) == 1


def test_cancelling_frees_a_persistent_instance(folder, serve, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.add("unruly", PERSISTENT + limits(timeout="1h") + allow(upstream.url))
    host = serve()
    held = host.start_call("unruly_drain", {"url": f"{upstream.url}/held"})
    eventually(lambda: upstream.requests)
    host.cancel(held)
    assert count(host) == 1


def test_a_persistent_instance_is_held_to_its_memory_across_calls(folder, serve):
    folder.add("unruly", PERSISTENT + limits(memory="32MiB"))
    host = serve()
    succeeds(host, "hoard", mebibytes=20)
    assert error_type(host.call("unruly_hoard", {"mebibytes": 20})) == "memory_limit"
    assert error_type(host.call("unruly_fail", {"message": "unrelated"})) == "tool_error"


def test_budgets_are_per_call_in_a_persistent_instance(folder, serve, upstream):
    folder.add("unruly", PERSISTENT + allow(upstream.url))
    host = serve()
    for _ in range(2):
        succeeds(host, "drain", url=upstream.url, times=600)


def test_a_revoked_grant_leaves_a_persistent_instance_too(folder, serve, upstream):
    folder.add("unruly", PERSISTENT + allow(upstream.url))
    host = serve()
    succeeds(host, "fetch", url=upstream.url)
    folder.write("unruly.toml", PERSISTENT)
    eventually(lambda: error_type(host.call("unruly_fetch", {"url": upstream.url})) == "denied")
