"""Tiny components, in the text format, for what no compiler would emit."""

import json
import struct
from typing import Any

from wasmtime import wat2wasm

from support.protocol import Json


def assemble(source: str) -> bytes:
    return bytes(wat2wasm(source))


def runner(body: str, declarations: str = "", functions: tuple[str, ...] = ("run",)) -> bytes:
    """Exports each of `functions` as `func() -> s32`, all with the same core `body`."""
    exports = "\n".join(
        f'(func (export "{name}") (result s32) (canon lift (core func $core "run")))'
        for name in functions
    )
    return assemble(f"""
        (component
            (core module $module {declarations} (func (export "run") (result i32) {body}))
            (core instance $core (instantiate $module))
            {exports})
    """)


def constant(value: int, function: str = "run") -> bytes:
    """A component whose answer tells which bytes are serving."""
    return runner(f"i32.const {value}", functions=(function,))


def taking(parameter: str) -> bytes:
    """Exports `run`, which returns its one integer parameter, such as `"count" u8`."""
    return assemble(f"""
        (component
            (core module $module (func (export "run") (param i32) (result i32) local.get 0))
            (core instance $core (instantiate $module))
            (func (export "run") (param {parameter}) (result s32)
                (canon lift (core func $core "run"))))
    """)


def self_described(
    schemas: dict[str, Json | str], describe: str = "", description: str = "A test tool."
) -> bytes:
    """Describes one tool per input schema, after running `describe`. Each returns nothing."""
    record_size, first_record = 56, 128
    texts = bytearray()
    first_text = first_record + record_size * len(schemas)

    def string(value: Any) -> bytes:
        encoded = (value if isinstance(value, str) else json.dumps(value)).encode()
        texts.extend(encoded)
        return struct.pack("<II", first_text + len(texts) - len(encoded), len(encoded))

    # Zeros stand for each absent option, and at address 64 for an empty `ok` result.
    records = b"".join(
        string(name) + bytes(12) + string(description) + string(schema) + bytes(20)
        for name, schema in schemas.items()
    )
    image = struct.pack("<II", first_record, len(schemas)).ljust(first_record, b"\0")
    image += records + texts
    pages = len(image) // 65536 + 1
    data = "\\" + image.hex("\\")
    return assemble(f"""
        (component
            (core module $module
                (memory (export "memory") {pages})
                (data (i32.const 0) "{data}")
                (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                    (memory.grow (i32.add (i32.shr_u (local.get 3) (i32.const 16)) (i32.const 1)))
                    (i32.shl (i32.const 16)))
                (func (export "describe") (result i32) {describe} i32.const 0)
                (func (export "call") (param i32 i32 i32 i32) (result i32) i32.const 64))
            (core instance $core (instantiate $module))
            (alias core export $core "memory" (core memory $memory))
            {"".join(f"(type ${name} {shape})" for name, shape in TYPES.items())}
            (func $describe (result (list $tool-info))
                (canon lift (core func $core "describe") (memory $memory)))
            (func $call (param "name" string) (param "arguments" string)
                (result (result $output (error $error)))
                (canon lift (core func $core "call") (memory $memory)
                    (realloc (core func $core "realloc"))))
            (instance $tools
                {"".join(f'(export "{name}" (type ${name}))' for name in TYPES)}
                (export "describe" (func $describe))
                (export "call" (func $call)))
            (export "belljar:tool/tools@0.1.0" (instance $tools)))
    """)


def record(**fields: str) -> str:
    named = (f'(field "{name.replace("_", "-")}" {shape})' for name, shape in fields.items())
    return f"(record {' '.join(named)})"


TEXT, FLAG = "(option string)", "(option bool)"
TYPES = {
    "annotations": record(read_only=FLAG, destructive=FLAG, idempotent=FLAG, open_world=FLAG),
    "tool-info": record(
        name="string",
        title=TEXT,
        description="string",
        input_schema="string",
        output_schema=TEXT,
        annotations="$annotations",
    ),
    "media": record(data="(list u8)", mime_type="string"),
    "body": '(variant (case "text" string) (case "binary" (list u8)))',
    "resource-contents": record(uri="string", mime_type=TEXT, body="$body"),
    "resource-info": record(
        uri="string", name="string", title=TEXT, description=TEXT, mime_type=TEXT
    ),
    "content": """(variant (case "text" string) (case "image" $media) (case "audio" $media)
        (case "embedded" $resource-contents) (case "link" $resource-info))""",
    "output": record(content="(list $content)", structured=TEXT),
    "failure": record(kind=TEXT, message="string"),
    "input-kind": '(enum "elicitation" "sampling" "roots")',
    "input-request": record(key="string", kind="$input-kind", params="string"),
    "input-required": record(requests="(list $input-request)", state=TEXT),
    "error": """(variant (case "failed" $failure) (case "invalid-arguments" string)
        (case "not-found") (case "input-required" $input-required))""",
}
