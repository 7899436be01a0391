"""Exports that cannot be tools are left out with a reason, and the rest still serve."""

from collections.abc import Callable

import pytest
from abi_support import exporting, with_types
from support import Folder, Session, belljar, error_type, text
from support.wat import self_described

Serve = Callable[..., Session]


def report(folder: Folder) -> str:
    listed = belljar("list", folder.path)
    return listed.stdout + listed.stderr


def test_functions_that_need_a_resource_are_skipped(folder: Folder, serve: Serve) -> None:
    folder.add("types")
    host = serve()

    assert host.call("types_first")["structuredContent"] == {"result": 1}
    assert not [name for name in host.tools() if "peek" in name or "counter" in name]
    lines = report(folder).splitlines()
    assert any("counters.peek" in line and "needs a resource" in line for line in lines)
    assert any("counter.next" in line and "belongs to a resource" in line for line in lines)


def tower(levels: int, width: int) -> tuple[str, str]:
    """Types that each hold the one before `width` times, and a parameter of the last."""
    types = (f"(type $t{n + 1} (tuple {f'$t{n} ' * width}))" for n in range(levels))
    return f"(type $t0 u8) {''.join(types)}", f'"value" $t{levels}'


@pytest.mark.parametrize(
    ("declarations", "parameter", "reason"),
    [
        ("", '"value" (future u8)', "needs a future"),
        ("", '"value" (stream u8)', "needs a stream"),
        (*tower(levels=15, width=2), "over the limit of 256 KiB"),
        (*tower(levels=30, width=1), "deeper than the limit of 24 levels"),
        ("", f'"{"a" * 65}" u8', "over 64 characters"),
    ],
    ids=["future", "stream", "exponential", "deep", "long-name"],
)
def test_a_function_with_an_unfit_type_is_skipped(
    folder: Folder, serve: Serve, declarations: str, parameter: str, reason: str
) -> None:
    folder.write("mixed.wasm", with_types(declarations, parameter))
    host = serve()

    assert host.tools().keys() == {"mixed_fine"}
    assert host.call("mixed_fine")["structuredContent"] == {"result": 7}
    assert reason in report(folder)


def test_toolchain_helpers_are_hidden(folder: Folder, serve: Serve) -> None:
    interfaces = {
        "exports": ["init"],
        "wasi:cli/run@0.2.0": ["run"],
        "wasi:http/incoming-handler@0.2.3": ["handle"],
    }
    folder.write("app.wasm", exporting("init", "wizer-initialize", interfaces=interfaces))
    assert serve().tools().keys() == {"app_init"}


def test_a_bad_schema_costs_only_its_own_tool(folder: Folder, serve: Serve) -> None:
    schemas = {
        "mended": {"properties": {"tags": {"type": "array"}, "count": {"type": "integer"}}},
        "invalid": {"type": "object", "properties": {"x": {"type": "text"}}},
        "odd": {"type": "object", "properties": {"first name": {}}},
        "remote": {"type": "object", "properties": {"x": {"$ref": "other.json"}}},
    }
    folder.write("given.wasm", self_described(schemas))
    host = serve()

    tools = host.tools()
    assert tools.keys() == {"given_mended"}
    assert tools["given_mended"]["inputSchema"] == {
        "type": "object",
        "properties": {"tags": {"type": "array", "items": {}}, "count": {"type": "integer"}},
    }
    assert error_type(host.call("given_mended", {"count": 3.0})) is None
    refused = host.call("given_mended", {"count": 3.5})
    assert "`count`: expected an integer, got 3.5" in text(refused)
    reported = report(folder)
    for reason in ["not valid JSON Schema", 'property name "first name"', "is remote"]:
        assert reason in reported
