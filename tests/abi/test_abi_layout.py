"""The canonical ABI, byte for byte, and results that break its rules."""

import base64
import json
import struct

import pytest
from support import error_type, text
from support.usage import MIB, peak
from support.wat import assemble

HEAP = 1024
OPTIONS = '(memory $memory) (realloc (core func $core "realloc"))'
MIXED = '(variant (case "none") (case "small" s8) (case "real" f32) (case "wide" u64))'


def names(count):
    return " ".join(f'"n{index}"' for index in range(count))


def component(signature, core, declared="u8", options=""):
    """Exports `run`, which may use the type `$t`. Allocations begin at `HEAP`."""
    return assemble(f"""
        (component
            (core module $module
                (memory (export "memory") 20)
                (global $free (mut i32) (i32.const {HEAP}))
                (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                    (memory.copy (global.get $free) (local.get 0) (local.get 1))
                    (global.get $free)
                    (i32.and (i32.add (local.get 3) (i32.const 7)) (i32.const -8))
                    (global.set $free (i32.add (global.get $free))))
                (func $bytes (param i32 i32) (result i32)
                    (i32.store (i32.const 0) (local.get 0))
                    (i32.store (i32.const 4) (local.get 1))
                    (i32.const 0))
                (func (export "run") {core}))
            (core instance $core (instantiate $module))
            (alias core export $core "memory" (core memory $memory))
            (type $declared {declared})
            (export $t "t" (type $declared))
            (func (export "run") {signature}
                (canon lift (core func $core "run") {OPTIONS} {options})))
    """)


@pytest.fixture
def run(folder, serve):
    def call(wasm, arguments):
        folder.write("it.wasm", wasm)
        return serve().call("it_run", arguments)

    return call


def result(reply):
    assert error_type(reply) is None, reply
    return reply["structuredContent"]["result"]


def reading(run, returned, memory, declared="u8", address=HEAP):
    """Has a function return what lies at `address`, with `memory` at `HEAP`."""
    signature = f'(param "memory" (list u8)) (result {returned})'
    core = f"(param i32 i32) (result i32) i32.const {address}"
    return run(component(signature, core, declared), {"memory": base64.b64encode(memory).decode()})


@pytest.mark.parametrize(
    ("declared", "value", "memory"),
    [
        ("(tuple s8 s64 s16)", [-1, -2, -3], struct.pack("<b7xqh6x", -1, -2, -3)),
        ("(tuple bool char f32)", [True, "é", 1.5], struct.pack("<?3xIf", True, 0xE9, 1.5)),
        (
            '(record (field "a-B" u8) (field "c" (tuple u8 u32)) (field "d" u8))',
            {"a_b": 1, "c": [2, 3], "d": 4},
            struct.pack("<B3xB3xIB3x", 1, 2, 3, 4),
        ),
        (MIXED, {"small": -1}, struct.pack("<B7xb7x", 1, -1)),
        ("(option (option u16))", {"some": 7}, struct.pack("<BxBxH", 1, 1, 7)),
        ("(result u8 (error f64))", {"err": 0.5}, struct.pack("<B7xd", 1, 0.5)),
        (f"(enum {names(300)})", "n299", struct.pack("<H", 299)),
        (f"(flags {names(9)})", ["n0", "n8"], struct.pack("<H", 0x101)),
        (f"(flags {names(32)})", ["n1", "n31"], struct.pack("<I", 0x8000_0002)),
    ],
    ids=[
        "signed",
        "scalars",
        "record",
        "variant",
        "option",
        "result",
        "enum",
        "9 flags",
        "32 flags",
    ],
)
def test_values_lie_in_memory_as_the_specification_says(run, declared, value, memory):
    size = f"(i32.mul (local.get 1) (i32.const {len(memory)}))"
    core = f"(param i32 i32) (result i32) (call $bytes (local.get 0) {size})"
    writing = component('(param "items" (list $t)) (result (list u8))', core, declared)
    assert base64.b64decode(result(run(writing, {"items": [value] * 2}))) == memory * 2
    listed = struct.pack("<II", HEAP + 8, 2) + memory * 2
    assert result(reading(run, "(list $t)", listed, declared)) == [value] * 2


@pytest.mark.parametrize(
    ("value", "slot"),
    [
        ({"none": None}, 0),
        ({"small": -1}, 0xFFFF_FFFF),
        ({"real": 1.5}, 0x3FC0_0000),
        ({"wide": 2**63}, 2**63),
    ],
)
def test_the_cases_of_a_variant_share_core_values(run, value, slot):
    core = """(param i32 i64 i32) (result i64)
        (i64.add (local.get 1) (i64.extend_i32_u (local.get 2)))"""
    wasm = component('(param "value" $t) (param "after" u8) (result u64)', core, MIXED)
    assert result(run(wasm, {"value": value, "after": 5})) == slot + 5


@pytest.mark.parametrize(
    ("count", "core"),
    [
        (16, f"(param {'i32 ' * 16}) (result i32) local.get 15"),
        (17, "(param i32) (result i32) (i32.load16_u offset=32 (local.get 0))"),
    ],
    ids=["as core values", "in memory"],
)
def test_more_than_sixteen_arguments_go_through_memory(run, count, core):
    parameters = " ".join(f'(param "n{index}" u16)' for index in range(count))
    arguments = {f"n{index}": 100 + index for index in range(count)}
    assert result(run(component(f"{parameters} (result u16)", core), arguments)) == 99 + count


@pytest.mark.parametrize("encoding", ["utf16", "latin1+utf16"])
def test_strings_are_in_the_encoding_of_the_component(run, encoding):
    core = "(param i32 i32) (result i32) (call $bytes (local.get 0) (local.get 1))"
    options = f"string-encoding={encoding}"
    wasm = component('(param "text" string) (result string)', core, options=options)
    assert text(run(wasm, {"text": "😀 é"})) == "😀 é"


@pytest.mark.parametrize("count", [1, 2, 16, 17])
@pytest.mark.parametrize("lifted", ["async", "sync"])
def test_an_async_function_returns_in_core_values_or_in_memory(run, count, lifted):
    returned = f"(tuple {'u8 ' * count})"
    flat = range(count) if count <= (16 if lifted == "async" else 1) else [8]
    values = " ".join(f"i32.const {it}" for it in flat)
    body = f"{values} call $return i32.const 0" if lifted == "async" else values
    options = 'async (callback (core func $core "callback"))' if lifted == "async" else ""
    wasm = assemble(f"""
        (component
            (core module $store (memory (export "memory") 1)
                (data (i32.const 8) "{"".join(f"{chr(92)}{it:02x}" for it in range(count))}"))
            (core instance $store (instantiate $store))
            (alias core export $store "memory" (core memory $memory))
            (core func $return (canon task.return (result {returned}) (memory $memory)))
            (core module $module
                (import "" "return" (func $return (param {"i32 " * (count if count <= 16 else 1)})))
                (func (export "run") (result i32) {body})
                (func (export "callback") (param i32 i32 i32) (result i32) unreachable))
            (core instance $core
                (instantiate $module (with "" (instance (export "return" (func $return))))))
            (func (export "run") async (result {returned})
                (canon lift (core func $core "run") (memory $memory) {options})))
    """)
    assert result(run(wasm, {})) == list(range(count))


def test_an_async_function_is_cached_and_held_to_its_timeout_like_any_other(
    folder, serve, tmp_path
):
    folder.write("it.toml", '[limits]\ntimeout = "200ms"')
    folder.write("it.wasm", component("async", "(loop $spin (br $spin))"))
    entries = set()
    for _ in range(2):
        host = serve(env={"BELLJAR_CACHE_DIR": tmp_path / "cache"})
        assert error_type(host.call("it_run")) == "timeout"
        entries |= {it.stat().st_ino for it in tmp_path.rglob("*.cwasm")}
    assert len(entries) == 1


@pytest.mark.parametrize(
    ("returned", "memory", "address", "cause"),
    [
        ("(tuple u32 u32)", b"", HEAP + 2, "unaligned"),
        ("(tuple u32 u32)", b"", (20 << 16) - 4, "out of bounds"),
        ("(tuple u32 u32)", b"", -4, "out of bounds"),
        ("(list u8)", struct.pack("<II", 8, 0xFFFF_FFFF), HEAP, "out of bounds"),
        ("(list u64)", struct.pack("<II", 0xFFFF_FFF8, 2), HEAP, "out of bounds"),
        ("(list u64)", struct.pack("<II", 4, 1), HEAP, "unaligned"),
        ("string", struct.pack("<IIB", HEAP + 8, 1, 0xFF), HEAP, "utf-8"),
        ("(tuple char char)", struct.pack("<II", 65, 0xD800), HEAP, "out of range"),
        ("(option u8)", b"\x02", HEAP, "case 2"),
    ],
)
def test_a_result_that_breaks_the_rules_is_a_trap(run, returned, memory, address, cause):
    reply = reading(run, returned, memory, address=address)
    assert error_type(reply) == "trap" and cause in text(reply)


@pytest.mark.parametrize("item", ["(list u8)", "(list bool)", "string"])
def test_one_list_given_many_times_is_not_expanded(run, item):
    memory = struct.pack("<II", HEAP + 8, 50_000) + struct.pack("<II", 1 << 19, 1 << 19) * 50_000
    assert error_type(reading(run, f"(list {item})", memory)) == "output_limit"


def test_the_densest_result_within_the_output_limit_is_returned(folder, run):
    folder.write("it.toml", '[limits]\noutput = "2MiB"')
    count = (1 << 20) - 8
    reply = reading(run, "(list (tuple u8))", struct.pack("<II", HEAP + 8, count // 2))
    assert len(json.dumps(result(reply), separators=",:")) > (2 << 20) - 64


def optional_fields(count):
    fields = " ".join(f'(field "n{index}" (option u8))' for index in range(count))
    core = f"(param i32 i32) (result i32) (call $bytes (local.get 0) (i32.const {4 * count}))"
    return component('(param "items" (list $t)) (result (list u8))', core, f"(record {fields})")


def test_fields_may_come_in_any_order_or_be_left_out(run):
    reply = run(optional_fields(3), {"items": [{"n2": 7, "n0": 5}, {"n1": 6}]})
    assert base64.b64decode(result(reply)) == bytes([1, 5, 0, 0, 1, 7, 0, 0, 1, 6, 0, 0])


def test_fields_that_are_left_out_take_none_of_the_hosts_memory(folder, serve):
    folder.write("it.wasm", optional_fields(500))
    host = serve()
    result(host.call("it_run", {"items": [{}]}))
    before = peak(host)
    assert error_type(host.call("it_run", {"items": [{}] * 20_000})) == "trap"
    assert peak(host) < before + 64 * MIB


@pytest.mark.parametrize("spins", [1, 50_000_000], ids=["in turn", "begun together"])
def test_results_of_many_small_values_wait_for_memory(folder, serve, spins):
    folder.settings('total_memory = "256MiB"')
    folder.write("it.toml", '[limits]\ntimeout = "10m"')
    body = f"""(result i32) (local $count i32)
        (loop $spin
            (local.set $count (i32.add (local.get $count) (i32.const 1)))
            (br_if $spin (i32.lt_u (local.get $count) (i32.const {spins}))))
        (call $bytes (i32.const 2048) (i32.const 300000))"""
    folder.write("it.wasm", component("(result (list bool))", body))
    host = serve()
    assert error_type(host.call("it_run")) is None
    before = peak(host)
    ids = [host.start_call("it_run") for _ in range(30)]
    assert all(result(host.result(id)) == [False] * 300_000 for id in ids)
    assert peak(host) < before + 256 * MIB
