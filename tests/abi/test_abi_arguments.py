"""What a plain function takes, and what a caller is told about the rest."""

from typing import Any

import pytest
from support import Json, Session, error_type, text

ORDER = {"order_id": 1, "ship_to": {"x": 2, "y": 3}}
U64 = "an integer from 0 to 18446744073709551615"
S64 = "an integer from -9223372036854775808 to 9223372036854775807"


@pytest.mark.parametrize(
    ("tool", "given", "understood"),
    [
        ("of_u8", 3.0, 3),
        ("of_s64", -1e15, -(10**15)),
        ("of_f64", 2, 2.0),
        ("of_f32", 0.1, 0.1),
        ("of_bytes", "aGk", "aGk="),
        ("of_flags", ["write", "read", "write"], ["read", "write"]),
        ("of_options", {}, {"some": None}),
    ],
)
def test_other_spellings_of_a_value(host: Session, tool: str, given: Any, understood: Any) -> None:
    result = host.call(tool, {"value": given})["structuredContent"]["result"]
    assert (result, type(result)) == (understood, type(understood))


def test_keys_may_be_spelled_as_in_the_wit_and_options_left_out(host: Session) -> None:
    given = {"order-id": 1, "ship-to": {"x": 2, "y": 3}, "callback-URL": "here"}
    result = host.call("of_record", {"value": given})
    assert result["structuredContent"] == ORDER | {"gift_note": None, "callback_url": "here"}


@pytest.mark.parametrize("arguments", [{}, {"arguments": None}, {"arguments": {}}])
def test_no_arguments_are_an_empty_object(host: Session, arguments: Json) -> None:
    result = host.request("tools/call", {"name": "of_option"} | arguments)["result"]
    assert result["structuredContent"] == {"result": None}


@pytest.mark.parametrize(
    ("nested", "outcome", "real", "seen"),
    [
        (None, {"ok": 1}, 0.5, "[104, 105] None Ok(1) 101 0.5"),
        ({"some": None}, {"err": 2}, "-Infinity", "[104, 105] Some(None) Err(2) 101 -inf"),
        ({"some": 3}, {"ok": 0}, "NaN", "[104, 105] Some(Some(3)) Ok(0) 101 NaN"),
    ],
)
def test_the_guest_sees_what_was_meant(
    host: Session, nested: Any, outcome: Json, real: Any, seen: str
) -> None:
    fixed = {"access": ["run-as-root", "read"], "raw_bytes": "aGk="}
    result = host.call("show", {"real": real, "outcome": outcome, "nested": nested} | fixed)
    assert text(result) == seen


@pytest.mark.parametrize(
    ("tool", "value", "message"),
    [
        ("of_u8", 256, "`value`: expected an integer from 0 to 255, got 256"),
        ("of_u8", -1, "`value`: expected an integer from 0 to 255, got -1"),
        ("of_s8", 1.5, "`value`: expected an integer from -128 to 127, got 1.5"),
        ("of_u16", "3a", '`value`: expected an integer from 0 to 65535, got "3a"'),
        ("of_u64", 2**64, f"`value`: expected {U64}"),
        ("of_s64", -(2**63) - 1, f"`value`: expected {S64}"),
        ("of_u64", float(2**53), f"`value`: expected {U64}"),
        ("of_f32", 1e39, "`value`: expected a number from -3.4028235e38 to 3.4028235e38"),
        ("of_f64", "nan", '`value`: expected a number, "NaN", "Infinity" or "-Infinity"'),
        ("of_bool", 1, "`value`: expected true or false, got 1"),
        ("of_char", "ab", '`value`: expected a string of one character, got "ab"'),
        ("of_string", None, "`value`: expected a string, got null"),
        ("of_bytes", [1], "`value`: expected a base64 string, got an array of length 1"),
        ("of_bytes", "a!", '`value`: expected a base64 string, got "a!"'),
        ("of_list", [[], ["a", 2]], "`value[1][1]`: expected a string, got 2"),
        ("of_pair", [1], "`value`: expected an array of length 2, got an array of length 1"),
        ("of_enum", "dark_green", '`value`: expected one of "red", "dark-green", "blue"'),
        ("of_flags", ["read", "x"], '`value[1]`: expected one of "read", "write", "run-as-root"'),
        ("of_variant", "empty", '`value`: expected an object with exactly one of the keys "empty"'),
        ("of_variant", {"empty": None, "circle": 1}, "got an object with 2 keys"),
        ("of_variant", {"empty": 1}, "`value.empty`: expected null, got 1"),
        ("of_variant", {"square": 1}, "`value.square`: unknown key; expected one of `empty`,"),
        ("of_variant", {"poly-line": [{"x": 1}]}, "`value.poly-line[0].y`: missing; expected an"),
        ("of_options", 1, '`value`: expected null or {"some": …}, got 1'),
        (
            "of_record",
            ORDER | {"note": ""},
            "`value.note`: unknown key; expected one of `order_id`",
        ),
        ("of_record", ORDER | {"order-id": 2}, "`value.order_id`: given twice"),
    ],
)
def test_a_wrong_value_is_named_with_what_was_expected(
    host: Session, tool: str, value: Any, message: str
) -> None:
    result = host.call(tool, {"value": value})
    assert error_type(result) == "invalid_arguments"
    assert message in text(result)


def test_missing_and_unknown_parameters_are_named(host: Session) -> None:
    assert "`value`: missing; expected an integer from 0 to 255" in text(host.call("of_u8"))
    assert "`valeu`: unknown key; expected one of `value`" in text(host.call("of_u8", {"valeu": 1}))
    assert "`value`: unknown key; leave it out" in text(host.call("nothing", {"value": 1}))


@pytest.mark.parametrize("arguments", [{"value": "é" * 100_000}, {"é" * 100_000: 1}])
def test_a_huge_mistake_gets_a_short_answer(host: Session, arguments: Json) -> None:
    result = host.call("of_u8", arguments)
    assert error_type(result) == "invalid_arguments"
    assert len(text(result)) < 500
