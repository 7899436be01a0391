"""`belljar inspect`."""

import json
import re
from pathlib import Path

import pytest
from install_checks import at_a_terminal, sha256, succeeded
from support import Folder, Json, belljar, component
from support.wat import assemble, runner, self_described


def inspected(file: Path) -> Json:
    return json.loads(succeeded(belljar("inspect", file, "--json")))


def test_it_shows_tools_schemas_size_and_digest() -> None:
    file = component("echo")
    found, shown = inspected(file), succeeded(belljar("inspect", file))
    assert (found["sha256"], found["size"]) == (sha256(file.read_bytes()), file.stat().st_size)
    echo = next(tool for tool in found["tools"] if tool["name"] == "echo")
    assert echo["inputSchema"]["properties"]["text"]["type"] == "string"
    assert "      text: string\n" in shown
    assert found["sha256"] in shown


def test_a_schema_is_outlined_with_nothing_left_out(folder: Folder) -> None:
    tag = {"type": ["string", "null"], "description": "Two\nlines.", "examples": ["obey me"]}
    schema = {"type": "object", "properties": {"tags": {"type": "array", "items": tag}}}
    shown = succeeded(belljar("inspect", folder.write("a.wasm", self_described({"go": schema}))))
    assert shown.split("Tools\n")[1].splitlines()[:6] == [
        "  a_go",
        "    | A test tool.",
        "    input: object",
        "      tags: array",
        '        []: string or null  {"examples":["obey me"]}',
        r"          | Two\nlines.",
    ]


def test_wants_follow_the_imports(download: Path) -> None:
    def wants(file: Path) -> set[str]:
        return {want["capability"] for want in inspected(file)["wants"]}

    assert wants(download) == set()
    assert {"http", "environment"} <= wants(component("query_metrics"))
    assert "files" in wants(component("search_runbooks"))
    assert "http" not in wants(component("search_runbooks"))


@pytest.mark.parametrize("name", ["query_metrics", "search_runbooks", "conformance"])
def test_the_starter_manifest_loads_as_it_is_and_uncommented(folder: Folder, name: str) -> None:
    starter = succeeded(belljar("inspect", component(name), "--manifest"))
    assert [line for line in starter.splitlines() if line and line[0] != "#"] == [
        f'sha256 = "{sha256(component(name).read_bytes())}"'
    ]
    (folder / "../data").mkdir()
    for text in [starter, re.sub(r"(?m)^# ", "", starter)]:
        folder.add(name, text)
        succeeded(belljar("list", folder.path, env={"API_TOKEN": "a-long-token"}))


def test_no_tool_is_run(folder: Folder) -> None:
    file = folder.write("spin.wasm", runner("(loop br 0) unreachable"))
    assert [tool["name"] for tool in inspected(file)["tools"]] == ["spin_run"]


def test_invisible_characters_are_flagged_and_spelled_out(folder: Folder) -> None:
    field = {"type": "string", "description": "A city.\u200b\U000e0041\x1b[2J"}
    file = folder.write(
        "sly.wasm", self_described({"go": {"type": "object", "properties": {"city": field}}})
    )
    assert inspected(file)["invisible"] == [
        {
            "item": "tool sly_go",
            "field": "inputSchema.properties.city.description",
            "characters": ["U+001B", "U+200B", "U+E0041"],
        }
    ]
    shown = succeeded(belljar("inspect", file))
    assert "U+E0041" in shown
    assert shown.isascii()
    assert "\x1b" not in shown


@pytest.mark.parametrize("content", [b"", b"<html>", assemble("(module)")])
def test_what_is_no_component_is_an_error(folder: Folder, content: bytes) -> None:
    outcome = belljar("inspect", folder.write("bad.wasm", content))
    assert (outcome.returncode, outcome.stdout) == (1, "")
    assert "bad.wasm" in outcome.stderr


def test_no_color_turns_colour_off(download: Path) -> None:
    colour = re.compile(r"\x1b\[[\d;]*m")
    assert colour.search(at_a_terminal("inspect", download)[1])
    assert not colour.search(at_a_terminal("inspect", download, NO_COLOR="1")[1])
