"""How a plain function's return value, error or panic reaches the caller."""

import pytest
from support import Json, Session, error_type, text


@pytest.mark.parametrize(
    ("tool", "arguments"), [("nothing", {}), ("bare_outcome", {"value": {"ok": None}})]
)
def test_nothing_is_empty_content(host: Session, tool: str, arguments: Json) -> None:
    result = host.call(tool, arguments)
    assert (result["content"], error_type(result)) == ([], None)
    assert "outputSchema" not in host.tools()[tool]


def test_a_string_is_one_unquoted_block(host: Session) -> None:
    result = host.call("outcome", {"value": {"ok": 'say "hi"'}})
    assert result["content"] == [{"type": "text", "text": 'say "hi"'}]
    assert "structuredContent" not in result
    assert "outputSchema" not in host.tools()["outcome"]


@pytest.mark.parametrize(
    ("tool", "ok", "structured"),
    [
        ("enum_outcome", 7, {"result": 7}),
        ("record_outcome", {"status_code": 200}, {"status_code": 200}),
        ("nested_outcome", {"err": "inner"}, {"result": {"err": "inner"}}),
    ],
)
def test_only_the_outer_ok_is_unwrapped(
    host: Session, tool: str, ok: object, structured: Json
) -> None:
    result = host.call(tool, {"value": {"ok": ok}})
    assert (result["structuredContent"], error_type(result)) == (structured, None)
    assert host.tools()[tool]["outputSchema"]["required"] == list(structured)


@pytest.mark.parametrize(
    ("tool", "err", "message"),
    [
        ("outcome", "no such order", "no such order"),
        ("bare_outcome", None, "an error without a message"),
        ("enum_outcome", "too-busy", "too-busy"),
        ("variant_outcome", {"unknown": None}, "unknown"),
        ("variant_outcome", {"bad-input": "too long"}, "bad-input: too long"),
        ("variant_outcome", {"retry-after": [3, "s"]}, 'retry-after: [3,"s"]'),
        ("record_outcome", {"status_code": 503}, '{"status_code":503}'),
    ],
)
def test_an_err_is_an_error_with_its_text(
    host: Session, tool: str, err: object, message: str
) -> None:
    result = host.call(tool, {"value": {"err": err}})
    assert error_type(result) == "tool_error"
    assert message in text(result)
    assert "structuredContent" not in result


def test_a_panic_gives_its_message_and_the_next_call_works(host: Session) -> None:
    result = host.call("panic", {"message": "out of cheese"})
    assert error_type(result) == "trap"
    assert "out of cheese" in text(result)
    assert text(host.call("of_string", {"value": "still here"})) == "still here"
