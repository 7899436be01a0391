"""Limits hold under pressure, and those who cause none of it are unharmed."""

import base64
import json
import os
import resource
import subprocess
import threading
import time
from collections import Counter

import pytest
from support import BELLJAR, Process, Reply, error_type, eventually, text
from support.protocol import modern_meta
from support.unruly import allow, assert_serves, limits, mount, succeeds
from support.usage import MIB, allocated, peak, status


def outcomes(host, ids):
    return Counter(error_type(host.result(id)) for id in ids)


def test_calls_that_cannot_finish_in_time_are_turned_away_and_the_rest_succeed(folder, serve):
    folder.add("unruly", limits(concurrency=1, timeout="5s"))
    host = serve()
    succeeds(host, "sleep", milliseconds=2000)
    ids = [host.start_call("unruly_sleep", {"milliseconds": 2000}) for _ in range(8)]
    assert outcomes(host, ids) == {None: 2, "overloaded": 6}
    answered = [message["id"] for message in host.messages if message.get("id") in ids]
    assert answered[:5] == ids[3:], "those with no chance were refused before any call had ended"


def test_calls_wait_for_memory(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url))
    folder.add("unruly", stem="quiet")
    upstream.routes["/held"] = upstream.hold
    host = serve()
    needy = {"mebibytes": 20, "then": f"{upstream.url}/held"}
    ids = [host.start_call("unruly_hoard", needy) for _ in range(64)]
    eventually(lambda: len(upstream.requests) >= 8)
    assert error_type(host.call("quiet_hoard", {"mebibytes": 100})) is None
    assert len(upstream.requests) <= 512 // 20
    upstream.released.set()
    assert outcomes(host, ids) == {None: 64}


def test_busy_components_leave_room_for_a_quiet_one(folder, serve, upstream):
    for stem in "abcd":
        folder.add("unruly", allow(upstream.url), stem=stem)
    folder.add("unruly")
    upstream.routes["/held"] = upstream.hold
    host = serve()
    needy = {"mebibytes": 8, "then": f"{upstream.url}/held"}
    ids = [host.start_call(f"{stem}_hoard", needy) for stem in "abcd" for _ in range(64)]
    eventually(lambda: len(upstream.requests) >= 20)
    succeeds(host, "hoard", mebibytes=100)
    upstream.released.set()
    assert outcomes(host, ids) == {None: 256}


def test_unread_results_count_against_total_memory_and_are_given_back(folder):
    folder.add("unruly")
    folder.settings('total_memory = "256MiB"')
    reading, writing = os.pipe()

    def call(id, size):
        params = {"name": "unruly_output", "arguments": {"bytes": size}, "_meta": modern_meta()}
        message = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
        return json.dumps(message).encode() + b"\n"

    with (
        Process([BELLJAR, "serve", folder], stdout=writing) as host,
        open(reading, "rb") as replies,
    ):
        os.close(writing)
        os.write(host.process.stdin.fileno(), call(0, 1))
        replies.readline()
        before = allocated(host)
        calls = b"".join(call(id, 3 * MIB) for id in range(1, 151))
        threading.Thread(target=os.write, args=[host.process.stdin.fileno(), calls]).start()
        eventually(lambda: allocated(host) > before + 60 * MIB)
        time.sleep(2)
        for _ in range(150):
            assert allocated(host) < before + 256 * MIB
            assert len(replies.readline()) > 3 * MIB
        eventually(lambda: allocated(host) < before + 64 * MIB)


def test_the_memory_of_a_bursts_instances_is_given_back(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url) + limits(concurrency=128))
    large = Reply(body=b"x" * MIB, headers={"Connection": "close"})
    upstream.routes["/held"] = lambda request: upstream.hold(request) and large
    host = serve()
    assert_serves(host)
    before = allocated(host)
    ids = [host.start_call("unruly_follow", {"url": f"{upstream.url}/held"}) for _ in range(128)]
    eventually(lambda: len(upstream.requests) == 128)
    upstream.released.set()
    assert outcomes(host, ids) == {None: 128}
    # Their slots alone would keep about 200 MiB.
    eventually(lambda: allocated(host) < before + 150 * MIB)


def test_bytes_take_no_more_memory_than_a_few_copies(folder, serve):
    folder.add("types")
    folder.settings('total_memory = "64MiB"')
    host = serve()
    assert error_type(host.call("types_of_bytes", {"value": "AAAA"})) is None
    before = peak(host)
    result = host.call("types_of_bytes", {"value": base64.b64encode(bytes(11 * MIB)).decode()})
    assert error_type(result) == "output_limit"
    assert peak(host) < before + 100 * MIB


def test_reads_that_never_return_are_capped_and_spare_other_components(folder, serve, tmp_path):
    (data := tmp_path / "data").mkdir()
    os.mkfifo(data / "pipe")
    (data / "note").write_text("hello")
    folder.add("unruly", mount(data) + limits(timeout="200ms"))
    folder.add("unruly", mount(data), stem="other")
    host = serve()
    seen = Counter()
    for _ in range(12):
        seen += outcomes(
            host, [host.start_call("unruly_read", {"path": "/data/pipe"}) for _ in range(64)]
        )
    assert set(seen) == {"timeout", "overloaded"}
    assert status(host, "Threads") < 32 + 64 + 30
    assert text(host.call("other_read", {"path": "/data/note"})) == "hello"

    os.close(os.open(data / "pipe", os.O_WRONLY))
    eventually(lambda: text(host.call("unruly_read", {"path": "/data/note"})) == "hello")


def limiting_address_space(gibibytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (gibibytes << 30,) * 2)


@pytest.mark.parametrize("gibibytes", [2, 8])
def test_calls_work_in_a_limited_address_space(folder, serve, gibibytes):
    folder.add("unruly")
    host = serve(preexec_fn=limiting_address_space(gibibytes))
    ids = [host.start_call("unruly_sleep", {"milliseconds": 50}) for _ in range(64)]
    ids += [host.start_call("unruly_hoard", {"mebibytes": 40}) for _ in range(16)]
    assert outcomes(host, ids) == {None: 80}
    assert_serves(host)


def test_too_little_address_space_is_refused_with_the_cause(folder):
    command = [BELLJAR, "list", folder]
    ran = subprocess.run(
        command, preexec_fn=limiting_address_space(1), capture_output=True, text=True
    )
    assert ran.returncode == 1 and "ulimit -v" in ran.stderr
