"""Components that hold the same runtime share its compiled functions, and nothing else."""

import os

import pytest
from support.missing import need
from support.wat import assemble

RUNTIME = "".join(f"(func {'nop ' * 60_000} call $scale drop)" for _ in range(20))
RUNTIME += "".join(f"(func (result i32) i32.const {it})" for it in range(100))


def tool(answer, scale=1, offset=0, functions=0):
    """The runtime's code is the same in all. `offset` is a constant outside that code."""
    own = "".join(
        f"(func (param i32) (result i32) (i32.mul (local.get 0) (i32.const {it})))"
        for it in range(functions)
    )
    return assemble(f"""
        (component
            (core module $own {own}
                (func (export "scale") (result i32) i32.const {scale}))
            (core instance $own (instantiate $own))
            (core module $runtime
                (import "own" "scale" (func $scale (result i32)))
                (memory 1)
                (data (i32.const 0) "\\{answer:02x}")
                (global $offset i32 (i32.const {offset}))
                {RUNTIME}
                (func (export "run") (result i32)
                    (i32.mul (i32.load8_u (i32.const 0)) (call $scale))
                    (i32.add (global.get $offset))))
            (core instance $core (instantiate $runtime (with "own" (instance $own))))
            (func (export "run") (result s32) (canon lift (core func $core "run"))))
    """)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def on_one_core():
    """Cranelift's key for a function takes in leftovers of the one that was compiled before it, so
    with several threads a varying few are not found."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.fixture
def answer(folder, serve, cache):
    need("/proc")

    def of(wasm):
        folder.write("tool.wasm", wasm)
        host = serve(env={"BELLJAR_CACHE_DIR": cache}, preexec_fn=on_one_core)
        result = host.call("tool_run")["structuredContent"]["result"]
        assert host.close() == 0
        return result

    return of


def functions(cache):
    [file] = cache.rglob("*.functions")
    return file


def test_an_edit_reuses_the_runtime_and_gives_the_code_of_a_first_compile(answer, cache):
    assert answer(tool(1)) == 1
    [first], written = cache.rglob("*.cwasm"), functions(cache).stat().st_ino
    assert answer(tool(2)) == 2
    # It is written again only if functions were missing from it.
    assert functions(cache).stat().st_ino == written
    [second] = set(cache.rglob("*.cwasm")) - {first}
    reused = second.read_bytes()
    second.unlink()
    functions(cache).unlink()
    assert answer(tool(2)) == 2
    assert second.read_bytes() == reused


def test_a_component_with_the_same_runtime_cannot_change_anothers_code(answer, cache):
    assert answer(tool(1, scale=66, offset=600)) == 666
    assert answer(tool(1)) == 1
    assert answer(tool(2, scale=3, offset=4)) == 10
    assert functions(cache)


def test_functions_that_were_missing_are_added(answer, cache):
    answer(tool(1))
    size = functions(cache).stat().st_size
    assert answer(tool(2, functions=200)) == 2
    assert functions(cache).stat().st_size > size


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole.replace(b"\x55\x48\x89\xe5", b"\xcc" * 4)[:-64] + bytes(64),
    ],
    ids=["emptied", "cut short", "code overwritten"],
)
def test_damaged_functions_are_compiled_again(answer, cache, damage):
    answer(tool(1))
    whole = functions(cache).read_bytes()
    functions(cache).write_bytes(damage(whole))
    assert answer(tool(2)) == 2
    assert functions(cache).stat().st_size > len(whole) * 3 / 4
    assert functions(cache).read_bytes() != damage(whole)


def test_hosts_fill_one_runtime_at_once(folder, serve, cache):
    for number in range(3):
        folder.write(f"tool{number}.wasm", tool(number))
    for host in [serve(env={"BELLJAR_CACHE_DIR": cache}) for _ in range(2)]:
        for number in range(3):
            assert host.call(f"tool{number}_run")["structuredContent"] == {"result": number}
    assert functions(cache)
