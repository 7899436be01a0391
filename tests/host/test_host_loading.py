"""Files that cannot serve cost only themselves, and say why."""

import os
import resource

import pytest
from support import LEGACY, belljar, component, error_type, text, wat

OBJECT = {"type": "object"}


def truncated():
    whole = component("echo").read_bytes()
    return whole[: len(whole) // 2]


def unknown_import():
    return wat.assemble('(component (import "acme:db/query@1.0.0" (instance (export "f" (func)))))')


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: b"<!DOCTYPE html><title>404</title>", ["html"]),
        (lambda: b"", ["empty"]),
        (lambda: wat.assemble("(module)"), ["core", "wasip2"]),
        (truncated, ["truncated", "again"]),
        (unknown_import, ["acme:db/query"]),
    ],
    ids=["html", "empty", "core module", "truncated", "unknown import"],
)
def test_a_bad_file_gets_one_message_and_the_others_serve(folder, serve, content, words):
    folder.add("echo")
    folder.write("bad.wasm", content())
    host = serve()
    assert list(host.tools()) == ["echo"]
    assert text(host.call("echo", {"text": "hi"})) == "hi"
    host.close()
    [message] = [line for line in host.stderr.lower().splitlines() if "bad.wasm" in line]
    assert all(word in message for word in words)

    listing = folder.listing()
    assert (listing["bad.wasm"]["state"], listing["echo.wasm"]["state"]) == ("failed", "serving")
    assert belljar("list", folder).returncode == 1


def test_a_file_past_the_size_limit_is_refused(folder):
    os.truncate(folder.add("echo", stem="huge"), 257 << 20)
    assert "256 MiB" in folder.listing()["huge.wasm"]["error"]


def test_only_component_files_load_and_nothing_is_written(folder, serve):
    echo = component("echo").read_bytes()
    folder.write("LOUD.WASM", echo)
    folder.write(".hidden.wasm", echo)
    folder.write("._LOUD.wasm", b"Finder's attributes")
    folder.write("notes.txt", "not a tool")
    (folder / "folder.wasm").mkdir()
    os.mkfifo(folder / "fifo.wasm")
    before = folder.path.stat().st_mtime_ns, sorted(folder.path.rglob("*"))
    host = serve()
    [tool] = host.tools()
    assert text(host.call(tool, {"text": "hi"})) == "hi"
    assert host.close() == 0
    assert list(folder.listing()) == ["LOUD.WASM"]
    assert (folder.path.stat().st_mtime_ns, sorted(folder.path.rglob("*"))) == before


def test_an_empty_folder_serves_and_a_missing_one_is_named(folder, serve):
    assert serve().tools() == {}
    missing = belljar("serve", folder / "nowhere")
    assert (missing.returncode, missing.stdout) == (1, "")
    assert "nowhere" in missing.stderr


def test_the_stem_of_the_settings_is_reserved(folder):
    folder.add("echo", stem="belljar")
    assert "reserved" in folder.listing()["belljar.wasm"]["error"]


@pytest.mark.parametrize("describe", ["unreachable", "(loop br 0)"])
def test_a_component_that_cannot_describe_itself_fails_alone(folder, describe):
    folder.add("echo")
    # A file that was written just now is read twice.
    os.utime(folder.write("mute.wasm", wat.self_described({"run": OBJECT}, describe)), (0, 0))
    listing = folder.listing()
    assert (listing["mute.wasm"]["state"], listing["echo.wasm"]["state"]) == ("failed", "serving")


def nested(depth):
    return '{"type":"object","properties":{"a":' * depth + "{}" + "}}" * depth


@pytest.mark.parametrize(
    "schema",
    [
        "not json",
        {"type": "string"},
        OBJECT | {"properties": {"a": {"type": "text"}}},
        OBJECT | {"properties": {"a": {"type": "string", "pattern": "("}}},
        OBJECT | {"properties": {"two words": {"type": "string"}}},
        OBJECT | {"description": "x" * (4 << 20)},
        nested(100),
        nested(50_000),
    ],
    ids=["syntax", "root", "type", "pattern", "property name", "size", "deep", "very deep"],
)
def test_a_schema_that_clients_would_refuse_is_withheld_with_the_reason(folder, serve, schema):
    folder.write("odd.wasm", wat.self_described({"good": OBJECT, "spoilt": schema}))
    host = serve()
    assert list(host.tools()) == ["odd_good"]
    assert error_type(host.call("odd_good")) is None
    assert "spoilt" in " ".join(folder.listing()["odd.wasm"]["warnings"])


def test_a_remote_reference_is_never_fetched(folder, serve, upstream, tmp_path):
    (tmp_path / "local.json").write_text("{}")
    targets = {"remote": f"{upstream.url}/schema.json", "local": (tmp_path / "local.json").as_uri()}
    schemas = {name: OBJECT | {"properties": {"a": {"$ref": to}}} for name, to in targets.items()}
    folder.write("odd.wasm", wat.self_described(schemas | {"good": OBJECT}))
    assert list(serve().tools()) == ["odd_good"]
    assert upstream.requests == []


def test_a_schema_that_refers_to_itself_for_ever_harms_nobody(folder, serve):
    folder.write("odd.wasm", wat.self_described({"knot": OBJECT | {"$ref": "#"}, "good": OBJECT}))
    host = serve()
    host.reply(host.start_call("odd_knot"))
    assert error_type(host.call("odd_good")) is None


def test_a_schema_is_mended_where_that_keeps_its_meaning(folder, serve):
    schemas = {"bare": {}, "array": OBJECT | {"properties": {"a": {"type": "array"}}}}
    folder.write("odd.wasm", wat.self_described(schemas))
    host = serve()
    tools = host.tools()
    assert tools["odd_bare"]["inputSchema"]["type"] == "object"
    assert "items" in tools["odd_array"]["inputSchema"]["properties"]["a"]
    assert error_type(host.call("odd_array", {"a": [1, "two"]})) is None


def test_a_component_with_too_many_tools_fails_alone(folder):
    folder.add("echo")
    folder.write("many.wasm", wat.self_described({f"t{n}": OBJECT for n in range(10_001)}))
    listing = folder.listing()
    assert "10000" in listing["many.wasm"]["error"].replace(",", "")
    assert listing["echo.wasm"]["state"] == "serving"


def test_a_file_that_would_compile_for_minutes_delays_nobody_and_fails_alone(folder, serve):
    # Every one of the locals is live through every one of the loops.
    count = range(4000)
    body = "loop " * len(count)
    body += "".join(f"(local.set {n} (i32.mul (local.get {n}) (i32.const 3)))" for n in count)
    body += "".join(f"(br_if 0 (local.get {n})) end " for n in count)
    folder.write("bomb.wasm", wat.runner(f"(local {'i32 ' * len(count)}) {body} i32.const 1"))
    folder.write("number.wasm", wat.constant(1))
    # The compiler inherits a lower cap than its own.
    host = serve(era=LEGACY, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (3, 3)))
    assert error_type(host.call("number_run")) is None
    assert "bomb.wasm" not in host.stderr
    host.says("bomb.wasm", "compiling it was stopped")
    assert list(host.tools()) == ["number_run"]
