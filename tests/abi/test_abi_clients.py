"""What some clients do to arguments, which the model that wrote them cannot mend."""

import json
from collections.abc import Callable
from typing import Any

import pytest
from support import Folder, Session, error_type, text
from support.wat import self_described


@pytest.mark.parametrize(
    ("tool", "given", "understood"),
    [
        ("of_u16", "3", 3),
        ("of_u64", " 18446744073709551615\n", 2**64 - 1),
        ("of_f64", "1.5", 1.5),
        ("of_bool", "true", True),
        ("of_list", '[["1"], []]', [["1"], []]),
        ("of_variant", '{"circle": "2"}', {"circle": 2}),
    ],
)
def test_json_text_is_converted(host: Session, tool: str, given: str, understood: Any) -> None:
    assert host.call(tool, {"value": given})["structuredContent"]["result"] == understood


def test_text_stays_text_where_text_is_wanted(host: Session) -> None:
    assert text(host.call("of_string", {"value": "[2]"})) == "[2]"


def test_a_key_that_a_client_adds_is_dropped_and_no_other(host: Session) -> None:
    assert error_type(host.call("of_u8", {"value": 1, "wait_for_previous": True})) is None
    for value in [True, None]:
        assert "unknown key" in text(host.call("of_u8", {"value": 1, "wait_for_next": value}))


def test_a_tool_with_its_own_schema(folder: Folder, serve: Callable[..., Session]) -> None:
    properties = {"count": {"type": "integer"}, "note": {"type": "string"}}
    schema = {"properties": properties, "required": ["count"], "additionalProperties": False}
    folder.write("p.wasm", self_described({"run": schema}))
    host = serve()
    assert error_type(host.call("p_run", {"count": "2", "note": None, "toolCallId": "a"})) is None
    for count in [None, "2.5", "two"]:
        said = text(host.call("p_run", {"count": count}))
        assert f"`count`: expected an integer, got {json.dumps(count)}" in said
