"""The fixed limits of docs/security.md that no other test reaches."""

import resource
from pathlib import Path

import pytest
from support import belljar, error_type, eventually, text
from support.unruly import allow, limits
from support.usage import children
from support.wat import runner, self_described

ANY = {"type": "object"}
SPIN = "(loop (br 0)) i32.const 0"


def test_a_compiler_has_capped_time_and_memory(folder, serve, tmp_path):
    folder.add("unruly")
    host = serve(env={"BELLJAR_CACHE_DIR": tmp_path / "cache"})
    [compiler] = eventually(lambda: children(host))

    def caps():
        found = Path(f"/proc/{compiler}/limits").read_text().split()
        return "600" in found and str(6 << 30) in found

    eventually(caps)


@pytest.mark.parametrize(
    ("declare", "most"),
    [
        (lambda count: "(memory 0)" * count, 64),
        (lambda count: "(table 0 funcref)" * count, 64),
        (lambda count: f"(table {count} funcref)", 200_000),
    ],
    ids=["memories", "tables", "elements"],
)
def test_what_a_component_declares_is_limited(folder, serve, declare, most):
    folder.write("most.wasm", runner("i32.const 1", declare(most)))
    folder.write("more.wasm", runner("i32.const 1", declare(most + 1)))
    host = serve()
    assert list(host.tools()) == ["most_run"] and error_type(host.call("most_run")) is None
    host.says(str(most))


@pytest.mark.parametrize(("mebibytes", "loads"), [(250, True), (260, False)])
def test_describing_has_limited_memory(folder, mebibytes, loads):
    grown = f"(memory.grow (i32.const {mebibytes * 16}))"
    greedy = f"(if (i32.lt_s {grown} (i32.const 0)) (then unreachable))"
    folder.write("tool.wasm", self_described({"run": ANY}, describe=greedy))
    assert (belljar("list", folder.path).returncode == 0) == loads


def test_a_long_description_is_clipped(folder, serve):
    folder.write("tool.wasm", self_described({"run": ANY}, description="x" * 20_000))
    [tool] = serve().tools().values()
    assert 16_000 < len(tool["description"]) <= 16_384


@pytest.mark.parametrize(("depth", "error"), [(2_000, None), (70_000, "trap")])
def test_the_stack_is_limited(folder, serve, depth, error):
    """A frame takes 16 bytes at least, so 70,000 of them take over 1 MiB."""
    down = """(func $down (param i32) (result i32)
        (if (result i32) (local.get 0)
            (then (i32.add (call $down (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
            (else (i32.const 0))))"""
    folder.write("deep.wasm", runner(f"(call $down (i32.const {depth}))", down))
    assert error_type(serve().call("deep_run")) == error


def test_open_requests_take_at_most_a_quarter_of_the_descriptors(folder, serve, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.add("unruly", limits(concurrency=100) + allow(upstream.url))
    host = serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    ids = [host.start_call("unruly_follow", {"url": f"{upstream.url}/held"}) for _ in range(80)]
    eventually(lambda: len(upstream.requests) >= 64)
    assert text(host.call("unruly_ping")) == "pong" and len(upstream.requests) == 64
    upstream.released.set()
    assert [text(host.result(id)) for id in ids] == ["ok"] * 80


def test_a_load_that_finds_no_free_slot_is_tried_again(folder, serve):
    for number in range(2):
        folder.write(f"hog{number}.toml", limits(timeout="2m"))
        folder.write(f"hog{number}.wasm", runner(SPIN, "(memory 0)" * 50))
    folder.write("probe.wasm", runner("i32.const 1", "(memory 0)"))
    host = serve()
    ids = [host.start_call(f"hog{number % 2}_run") for number in range(20)]
    eventually(lambda: error_type(host.call("probe_run")) == "overloaded")

    folder.write("late.wasm", self_described({"run": ANY}))
    host.says("late.wasm")
    assert "late_run" not in host.tools()
    for id in ids:
        host.send({"method": "notifications/cancelled", "params": {"requestId": id}})

    eventually(lambda: "late_run" in host.tools())
