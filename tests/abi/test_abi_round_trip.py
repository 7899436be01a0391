"""Values of every WIT type go through the real host and a real guest, and come back the same."""

import base64
import json
import math
import struct
from typing import Any

import pytest
from abi_support import subschemas
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from support import Json, Session, error_type, text

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def unsigned(bits: int) -> st.SearchStrategy[int]:
    return st.sampled_from([0, 2**bits - 1]) | st.integers(0, 2**bits - 1)


def signed(bits: int) -> st.SearchStrategy[int]:
    return unsigned(bits).map(lambda number: number - 2 ** (bits - 1))


def floats(width: int) -> st.SearchStrategy[float | str]:
    # Python's JSON spells the three that are not finite as the host does, but without quotes.
    return st.floats(width=width).map(lambda x: x if math.isfinite(x) else json.dumps(x))


def option(inner: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    return st.none() | inner


def record(**fields: st.SearchStrategy[Any]) -> st.SearchStrategy[Json]:
    return st.fixed_dictionaries(fields)


def variant(cases: dict[str, st.SearchStrategy[Any]]) -> st.SearchStrategy[Json]:
    return st.one_of(*(record(**{name: payload}) for name, payload in cases.items()))


FLAGS = ["read", "write", "run-as-root"]
BYTES = st.binary().map(lambda data: base64.b64encode(data).decode())
COLOUR = st.sampled_from(["red", "dark-green", "blue"])
POINT = record(x=signed(32), y=signed(32))
VALUES: dict[str, st.SearchStrategy[Any]] = {
    **{f"of_u{bits}": unsigned(bits) for bits in (8, 16, 32, 64)},
    **{f"of_s{bits}": signed(bits) for bits in (8, 16, 32, 64)},
    "of_bool": st.booleans(),
    "of_f32": floats(32),
    "of_f64": floats(64),
    "of_char": st.characters(codec="utf-8"),
    "of_string": st.text(),
    "of_bytes": BYTES,
    "of_list": st.lists(st.lists(st.text())),
    "of_tuple": st.tuples(unsigned(8), st.text(), option(st.booleans())).map(list),
    "of_pair": st.tuples(unsigned(8), unsigned(8)).map(list),
    "of_record": record(
        order_id=unsigned(64),
        ship_to=POINT,
        gift_note=option(st.text()),
        callback_url=option(st.text()),
    ),
    "of_enum": COLOUR,
    "of_flags": st.sets(st.sampled_from(FLAGS)).map(lambda set: sorted(set, key=FLAGS.index)),
    "of_variant": variant(
        {
            "empty": st.none(),
            "circle": floats(64),
            "poly-line": st.lists(POINT),
            "labelled": option(st.text()),
        }
    ),
    "of_option": option(floats(64)),
    "of_options": option(record(some=option(record(some=option(unsigned(8)))))),
    "of_results": st.lists(variant({"ok": BYTES, "err": COLOUR})),
    "of_bare_results": st.lists(variant({"ok": st.none(), "err": st.none()})),
}

# Mostly wrong for any one type, and often nearly right.
WORDS = st.sampled_from(["ok", "err", "some", "empty", "circle", "red", "read", "NaN", "x", ""])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-70_000, 70_000) | st.floats(-300, 300) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def tools(host: Session) -> dict[str, Json]:
    return host.tools()


def exact(tool: str, value: Any) -> Any:
    """Tells 0.0 from -0.0 and 1 from true, and takes any spelling of one 32-bit float."""
    if tool == "of_f32" and isinstance(value, float):
        return struct.pack("f", value)
    return json.dumps(value, sort_keys=True)


@pytest.mark.parametrize("tool", VALUES)
@seeded
@given(data=st.data())
def test_a_value_comes_back_and_fits_the_published_schemas(
    host: Session, tools: dict[str, Json], tool: str, data: st.DataObject
) -> None:
    value = data.draw(VALUES[tool])
    Draft202012Validator(tools[tool]["inputSchema"]).validate({"value": value})

    result = host.call(tool, {"value": value})

    assert error_type(result) is None, result
    if tool == "of_string":
        assert result["content"] == [{"type": "text", "text": value}]
        return
    structured = result["structuredContent"]
    Draft202012Validator(tools[tool]["outputSchema"]).validate(structured)
    assert json.loads(text(result)) == structured
    returned = structured if tool == "of_record" else structured["result"]
    assert exact(tool, returned) == exact(tool, value)


# A schema only hints at base64, so there the host rightly refuses more.
@pytest.mark.parametrize("tool", sorted(VALUES.keys() - {"of_bytes", "of_results"}))
@seeded
@given(value=ANYTHING)
def test_the_host_takes_exactly_what_the_schema_allows(
    host: Session, tools: dict[str, Json], tool: str, value: Any
) -> None:
    allowed = Draft202012Validator(tools[tool]["inputSchema"]).is_valid({"value": value})
    result = host.call(tool, {"value": value})
    assert error_type(result) == (None if allowed else "invalid_arguments"), result


def test_every_function_of_the_fixture_has_values(tools: dict[str, Json]) -> None:
    assert {name for name in tools if name.startswith("of_")} == VALUES.keys()


def test_every_schema_is_of_the_plain_kind(tools: dict[str, Json]) -> None:
    schemas = [tool["inputSchema"] for tool in tools.values()]
    schemas += [tool["outputSchema"] for tool in tools.values() if "outputSchema" in tool]
    assert len(schemas) > len(VALUES)
    for root in schemas:
        Draft202012Validator.check_schema(root)
        assert root["type"] == "object"
        assert "anyOf" not in root
        for schema in subschemas(root):
            assert not schema.keys() & {"$ref", "$schema", "const", "oneOf", "allOf"}
            assert schema.get("type") != "array" or "items" in schema
            assert all(abs(schema.get(bound, 0)) < 2**53 for bound in ("minimum", "maximum"))
