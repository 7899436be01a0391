"""Time, memory, output, handles, queues and rate."""

import resource

import pytest
from support import error_type, eventually, text, wat
from support.unruly import allow, assert_serves, fails, limits, mount, succeeds

FOR_EVER = {"milliseconds": 3_600_000}


@pytest.mark.parametrize(("function", "arguments"), [("spin", {}), ("sleep", FOR_EVER)])
def test_spinning_and_sleeping_time_out(folder, serve, function, arguments):
    folder.add("unruly", limits(timeout="500ms"))
    assert "500" in fails(serve(), "timeout", function, **arguments)


def test_an_endless_loop_during_instantiation_times_out(folder, serve):
    folder.add("unruly")
    folder.write("stuck.toml", limits(timeout="300ms"))
    folder.write("stuck.wasm", wat.runner("i32.const 1", "(func $spin (loop br 0)) (start $spin)"))
    host = serve()
    assert error_type(host.call("stuck_run")) == "timeout"
    assert_serves(host)


def test_a_neighbour_answers_while_many_calls_spin(folder, serve):
    folder.add("unruly", limits(timeout="1h"))
    folder.add("echo")
    host = serve()
    assert_serves(host)
    spinning = {host.start_call("unruly_spin") for _ in range(16)}
    for number in range(20):
        assert text(host.call("echo", {"text": str(number)})) == str(number)
    assert not spinning & host.replies.keys()


def test_deep_recursion_traps(folder, serve):
    folder.add("unruly")
    assert "stack" in fails(serve(), "trap", "recurse")


def test_growth_past_the_limit_is_refused(folder, serve):
    folder.add("unruly", limits(memory="32MiB"))
    host = serve()
    succeeds(host, "hoard", mebibytes=24)
    assert "32 MiB" in fails(host, "memory_limit", "hoard", mebibytes=40)
    fails(host, "memory_limit", "gorge")


def test_a_tool_that_copes_with_refused_growth_succeeds_within_the_default(folder, serve):
    folder.add("unruly")
    assert 250 <= succeeds(serve(), "probe_memory")["structuredContent"]["result"] < 256


def grow(memory, pages):
    refused = f"(i32.lt_s (memory.grow {memory} (i32.const {pages})) (i32.const 0))"
    return f"(if {refused} (then unreachable))"


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("(memory 1) (memory 1)", grow(0, 100) + grow(1, 100)),
        ("(memory 100) (memory 100)", ""),
        ("(memory 1000)", ""),
        (
            "(table 1 funcref)",
            "(drop (table.grow (ref.null func) (i32.const 100000000))) unreachable",
        ),
    ],
    ids=["two grown", "two at the start", "one at the start", "table"],
)
def test_all_memories_and_tables_count(folder, serve, declarations, body):
    folder.add("unruly")
    folder.write("greedy.toml", limits(memory="8MiB"))
    folder.write("greedy.wasm", wat.runner(f"{body} i32.const 1", declarations))
    host = serve()
    assert error_type(host.call("greedy_run")) == "memory_limit"
    assert_serves(host)


def test_total_memory_counts_what_is_grown_and_leaves_half_for_others(folder, serve, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.settings('total_memory = "128MiB"')
    for stem in ["unruly", "second", "third"]:
        folder.add("unruly", allow(upstream.url), stem)
    host = serve()

    def hold(stem, mebibytes):
        waiting = len(upstream.requests)
        arguments = {"mebibytes": mebibytes, "then": f"{upstream.url}/held"}
        id = host.start_call(f"{stem}_hoard", arguments)
        eventually(lambda: len(upstream.requests) > waiting)
        return id

    held = [hold("unruly", 50)]
    waiting = [host.start_call("unruly_hoard", {"mebibytes": 20})]
    held.append(hold("second", 50))
    waiting.append(host.start_call("third_hoard", {"mebibytes": 50}))
    assert not any(id in host.replies for id in waiting)
    upstream.released.set()
    assert [error_type(host.result(id)) for id in held + waiting] == [None] * 4
    assert "total_memory" in fails(host, "memory_limit", "hoard", mebibytes=70)


def test_nothing_survives_in_reused_memory(folder, serve):
    # Returns what it finds in its first page and in a grown one, then stains both.
    body = """
        (drop (memory.grow (i32.const 64)))
        (i32.or (i32.load (i32.const 1000)) (i32.load (i32.const 4000000)))
        (memory.fill (i32.const 0) (i32.const 255) (i32.const 4200000))
    """
    folder.write("stain.wasm", wat.runner(body, "(memory 1)"))
    host = serve()
    assert {host.call("stain_run")["structuredContent"]["result"] for _ in range(20)} == {0}


def test_a_tool_cannot_make_the_host_allocate_without_bound(folder, serve):
    folder.add("unruly")
    host = serve()
    succeeds(host, "random", bytes=1024)
    fails(host, "trap", "random", bytes=1 << 40)
    fails(host, "trap", "huge_header", bytes=8 << 20)


def test_a_result_past_the_limit_is_withheld(folder, serve):
    folder.add("unruly")
    host = serve()
    assert len(text(succeeds(host, "output", bytes=4_000_000))) == 4_000_000
    assert "4 MiB" in fails(host, "output_limit", "output", bytes=5 << 20)
    fails(host, "output_limit", "output", bytes=200 << 20)


def test_error_text_cannot_get_round_the_output_limit(folder, serve):
    folder.add("unruly", limits(output="16KiB"))
    host = serve()
    for function in ["fail", "panic"]:
        result = host.call(f"unruly_{function}", {"message": "x" * 500_000})
        assert error_type(result)
        assert len(text(result)) < 20_000


def test_endless_printing_is_capped_and_the_call_succeeds(folder, serve):
    folder.add("unruly")
    host = serve()
    succeeds(host, "print", text="x" * 10_000, times=2000)
    assert_serves(host)
    host.close()
    assert len(host.stderr) < 2 << 20


def test_hoarding_handles_traps(folder, serve):
    folder.add("unruly", limits(concurrency=1))
    host = serve()
    succeeds(host, "handles", count=100)
    assert "handles" in fails(host, "trap", "handles", count=2000)


def test_hoarding_descriptors_fails_only_those_calls(folder, serve, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/file").write_text("kept")
    folder.add("unruly", mount(tmp_path / "data") + limits(concurrency=8))
    host = serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024)))
    succeeds(host, "open_many", path="/data/file", count=50)
    hoarding = {"path": "/data/file", "count": 100_000}
    for id in [host.start_call("unruly_open_many", hoarding) for _ in range(32)]:
        assert "handles" in text(host.result(id))
    assert text(succeeds(host, "read", path="/data/file")) == "kept"


def test_calls_past_the_concurrency_wait_their_turn(folder, serve, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.add("unruly", limits(concurrency=2) + allow(upstream.url))
    folder.add("echo")
    host = serve()
    ids = [host.start_call("unruly_follow", {"url": f"{upstream.url}/held"}) for _ in range(5)]
    eventually(lambda: len(upstream.requests) >= 2)
    assert text(host.call("echo", {"text": "hi"})) == "hi"
    assert len(upstream.requests) == 2
    upstream.released.set()
    assert [text(host.result(id)) for id in ids] == ["ok"] * 5


def test_time_in_the_queue_counts_towards_the_timeout(folder, serve):
    folder.add("unruly", limits(concurrency=1, timeout="1s"))
    host = serve()
    assert_serves(host)
    ids = [host.start_call("unruly_sleep", {"milliseconds": 600}) for _ in range(2)]
    assert "timeout" in [error_type(host.result(id)) for id in ids]
    assert_serves(host)


def test_a_full_queue_refuses_at_once_and_spares_neighbours(folder, serve):
    folder.add("unruly", limits(concurrency=1, timeout="1h"))
    folder.add("echo")
    host = serve()
    assert_serves(host)
    ids = [host.start_call("unruly_sleep", FOR_EVER) for _ in range(1 + 1024 + 10)]
    eventually(lambda: len(host.replies.keys() & ids) >= 10)
    assert text(host.call("echo", {"text": "hi"})) == "hi"
    assert [error_type(host.result(id)) for id in host.replies.keys() & ids] == ["overloaded"] * 10
    for id in ids:
        host.cancel(id)
    eventually(lambda: text(host.call("unruly_ping")) == "pong")


def test_calls_past_the_rate_are_refused_until_it_recovers(folder, serve):
    folder.add("unruly", limits(rate="3/h"))
    folder.add("unruly", limits(rate="2/s"), "brisk")
    host = serve()
    outcomes = [error_type(host.call("unruly_ping")) for _ in range(4)]
    assert outcomes == [None, None, None, "rate_limited"]
    eventually(lambda: error_type(host.call("brisk_ping")) == "rate_limited")
    eventually(lambda: text(host.call("brisk_ping")) == "pong")


def test_the_host_serves_where_address_space_is_scarce(folder, serve):
    folder.add("unruly")
    scarce = (64 << 30, 64 << 30)
    assert_serves(serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, scarce)))
