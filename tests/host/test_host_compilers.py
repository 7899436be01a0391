"""Compilers are bounded, survive their host, and are started again if killed."""

import os
import shutil
import signal
from contextlib import suppress

from support import component, error_type, eventually, text
from support.unruly import assert_serves
from support.usage import children
from support.wat import constant, runner


def padded(wasm: bytes, fill: int) -> bytes:
    """With a custom section of 8 MiB, which makes it count as large."""
    return wasm + b"\0\x80\x80\x80\x04" + b"\x01x" + bytes([fill]) * ((8 << 20) - 2)


def cache(tmp_path):
    return {"BELLJAR_CACHE_DIR": tmp_path / "cache"}


def test_large_components_compile_one_at_a_time(folder, serve, tmp_path):
    for number in range(6):
        folder.write(f"tool{number}.wasm", padded(constant(number), number))
    host, most = serve(env=cache(tmp_path)), 0
    while "serving 6 tool" not in host.stderr:
        most = max(most, len(set(children(host))))
        assert host.process.poll() is None
    assert most == 1


def test_a_killed_compiler_is_started_again(folder, serve, tmp_path):
    folder.add("unruly")
    host = serve(env=cache(tmp_path))
    os.kill(eventually(lambda: children(host))[0], signal.SIGKILL)
    assert_serves(host)


def test_the_list_does_not_wait_for_a_slow_compile_which_is_announced(folder, serve, tmp_path):
    folder.write("slow.wasm", component("unruly").read_bytes())
    host = serve(era="2025-11-25", env=cache(tmp_path))
    [compiler] = eventually(lambda: children(host))
    os.kill(compiler, signal.SIGSTOP)
    try:
        folder.write("quick.wasm", runner("i32.const 0"))
        assert list(host.tools()) == ["quick_run"]
    finally:
        with suppress(ProcessLookupError):
            os.kill(compiler, signal.SIGCONT)
    host.hear("notifications/tools/list_changed")
    eventually(lambda: "slow_ping" in host.tools())


def test_a_resource_is_not_unknown_while_it_may_be_compiling(folder, serve, tmp_path):
    folder.add("conformance")
    host = serve(env=cache(tmp_path))
    [compiler] = eventually(lambda: children(host))
    os.kill(compiler, signal.SIGSTOP)
    try:
        reading = host.start("resources/read", {"uri": "test://template/ab/data"})
        assert host.tools() == {}
    finally:
        os.kill(compiler, signal.SIGCONT)
    assert host.result(reading)["contents"]


def test_a_large_compile_outlives_a_killed_host(folder, serve, tmp_path):
    folder.write("tool.wasm", padded(component("conformance").read_bytes(), 0))
    host = serve(env=cache(tmp_path))
    [compiler] = eventually(lambda: children(host))
    # It has more than one thread once it compiles.
    eventually(lambda: len(os.listdir(f"/proc/{compiler}/task")) > 1)
    host.process.kill()
    eventually(lambda: list((tmp_path / "cache").rglob("*.cwasm")))


def test_inputs_that_wait_for_a_compile_are_counted(folder, serve, tmp_path):
    folder.add("unruly")
    folder.settings('total_memory = "64MiB"')
    host = serve(env=cache(tmp_path))
    [compiler] = eventually(lambda: children(host))
    os.kill(compiler, signal.SIGSTOP)
    try:
        ids = [
            host.start_call("unruly_print", {"text": "x" * (3 << 20), "times": 0}) for _ in range(4)
        ]
        assert [error_type(host.result(id)) for id in ids[2:]] == ["overloaded"] * 2
    finally:
        os.kill(compiler, signal.SIGCONT)
    assert [error_type(host.result(id)) for id in ids[:2]] == [None] * 2


def test_copying_over_the_cache_does_not_harm_a_running_host(folder, serve, tmp_path):
    folder.add("unruly")
    host = serve(env=cache(tmp_path))
    assert_serves(host)
    (tmp_path / "short").write_text("x")
    for entry in (tmp_path / "cache").rglob("*"):
        if entry.is_file():
            shutil.copyfile(tmp_path / "short", entry)
    assert text(host.call("unruly_output", {"bytes": 3})) == "xxx"
    assert_serves(host)


def test_a_cache_that_cannot_be_used_warns_once(folder, serve, tmp_path):
    folder.write("one.wasm", constant(1))
    host = serve(env=cache(tmp_path))
    assert list(host.tools()) == ["one_run"]
    shutil.rmtree(tmp_path / "cache")
    folder.write("two.wasm", constant(2))
    folder.write("three.wasm", constant(3))
    eventually(lambda: len(host.tools()) == 3)
    assert host.close() == 0
    assert host.stderr.count("compiled code is not cached") == 1
