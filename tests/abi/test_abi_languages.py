"""Components from other toolchains and WASI releases serve as they are."""

from collections.abc import Callable

import pytest
from support import Folder, Receiver, Session, error_type, text
from support.wat import assemble

Serve = Callable[..., Session]
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


@pytest.mark.parametrize(
    ("stem", "language"),
    [("echo_py", "python"), ("echo_js", "javascript"), ("echo_qjs", "javascript")],
)
def test_a_foreign_component_serves_and_traces(
    folder: Folder, serve: Serve, otlp: Receiver, stem: str, language: str
) -> None:
    folder.add(stem)
    host = serve(env=otlp.env)

    assert text(host.call(f"{stem}_echo", {"text": "héllo 🫙"})) == "héllo 🫙"
    assert host.tools().keys() == {f"{stem}_echo", f"{stem}_divide", f"{stem}_traced"}
    failed = host.call(f"{stem}_divide", {"dividend": 1, "divisor": 0})
    assert error_type(failed) == "tool_error"
    assert "cannot divide by zero" in text(failed)
    halved = host.call(f"{stem}_divide", {"dividend": 1, "divisor": 2})
    assert halved["structuredContent"] == {"result": 0.5}

    parent = {"traceparent": f"00-{TRACE_ID}-b7ad6b7169203331-01"}
    assert text(host.call(f"{stem}_traced", {"name": "inner work"}, parent)) == TRACE_ID
    assert host.close() == 0
    spans = {span["name"]: span for span in otlp.spans() if span["trace_id"] == TRACE_ID}
    inner = spans["inner work"]
    assert inner["parent_span_id"] == spans[f"tools/call {stem}_traced"]["span_id"]
    assert (inner["service"], inner["attributes"]["language"]) == (stem, language)


def using_wasi(version: str) -> bytes:
    """Exports `run`, which takes and drops a handle to stdout, then returns a random number."""
    return assemble(f"""
        (component
            (import "wasi:io/streams@{version}"
                (instance $streams (export "output-stream" (type (sub resource)))))
            (alias export $streams "output-stream" (type $stream))
            (import "wasi:cli/stdout@{version}" (instance $stdout
                (export "output-stream" (type $own (eq $stream)))
                (export "get-stdout" (func (result (own $own))))))
            (import "wasi:random/random@{version}"
                (instance $random (export "get-random-u64" (func (result u64)))))
            (core func $open (canon lower (func $stdout "get-stdout")))
            (core func $drop (canon resource.drop $stream))
            (core func $roll (canon lower (func $random "get-random-u64")))
            (core module $module
                (import "wasi" "open" (func $open (result i32)))
                (import "wasi" "drop" (func $drop (param i32)))
                (import "wasi" "roll" (func $roll (result i64)))
                (func (export "run") (result i64) call $open call $drop call $roll))
            (core instance $core (instantiate $module (with "wasi" (instance
                (export "open" (func $open))
                (export "drop" (func $drop))
                (export "roll" (func $roll))))))
            (func (export "run") (result u64) (canon lift (core func $core "run"))))
    """)


def test_every_wasi_0_2_release_links(folder: Folder, serve: Serve) -> None:
    # The last is newer than the host's own.
    patches = [*range(13), 99]
    for patch in patches:
        folder.write(f"wasi{patch}.wasm", using_wasi(f"0.2.{patch}"))
    host = serve()

    rolls = {host.call(f"wasi{patch}_run")["structuredContent"]["result"] for patch in patches}

    assert len(rolls) == len(patches)
