"""Components that no compiler here would emit, and a look at the schemas that are published."""

import json
from collections.abc import Iterator

from support import Json
from support.wat import assemble


def exporting(*functions: str, interfaces: dict[str, list[str]] | None = None) -> bytes:
    """Each function returns its position, from 0: first the root's, then each interface's."""
    interfaces = interfaces or {}
    count = len(functions) + sum(map(len, interfaces.values()))
    core = "".join(f'(func (export "{n}") (result i32) i32.const {n})' for n in range(count))
    lifted = "".join(
        f'(func $f{n} (result s32) (canon lift (core func $core "{n}")))' for n in range(count)
    )
    positions = iter(range(count))

    def exports(names: list[str]) -> str:
        return "".join(f'(export "{name}" (func $f{next(positions)}))' for name in names)

    root = exports(list(functions))
    nested = "".join(
        f'(instance $i{n} {exports(names)}) (export "{interface}" (instance $i{n}))'
        for n, (interface, names) in enumerate(interfaces.items())
    )
    return assemble(f"""
        (component
            (core module $module {core})
            (core instance $core (instantiate $module))
            {lifted} {root} {nested})
    """)


def with_types(declarations: str, parameter: str) -> bytes:
    """Exports `odd`, whose parameter flattens to one integer or lies in memory, and `fine`."""
    return assemble(f"""
        (component
            (core module $module
                (memory (export "memory") 1)
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 0)
                (func (export "odd") (param i32))
                (func (export "fine") (result i32) i32.const 7))
            (core instance $core (instantiate $module))
            (alias core export $core "memory" (core memory $memory))
            {declarations}
            (func (export "odd") (param {parameter})
                (canon lift (core func $core "odd") (memory $memory)
                    (realloc (core func $core "realloc"))))
            (func (export "fine") (result s32) (canon lift (core func $core "fine"))))
    """)


def section(id: int, content: bytes) -> bytes:
    """One section of a module or component, to be appended to it."""
    size = bytes((len(content) >> shift) & 0x7F | 0x80 for shift in (0, 7, 14, 21)) + b"\0"
    return bytes([id]) + size + content


def docs_section(docs: Json | bytes, version: int = 1) -> bytes:
    name = b"package-docs"
    content = docs if isinstance(docs, bytes) else bytes([version]) + json.dumps(docs).encode()
    return section(0, bytes([len(name)]) + name + content)


def subschemas(schema: Json) -> Iterator[Json]:
    """A derived schema, and every schema inside it."""
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    inner += schema.get("prefixItems", []) + ([schema["items"]] if "items" in schema else [])
    for each in inner:
        yield from subschemas(each)
