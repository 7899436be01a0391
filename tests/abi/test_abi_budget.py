"""What a component's schemas may cost the host: to load, and to check one call."""

import random
from collections.abc import Callable

import pytest
from support import Folder, Json, Session, belljar, error_type, text
from support.wat import self_described

Serve = Callable[..., Session]
BASE64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
EMAIL = (
    r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]"
    r"@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
)
INTRICATE = "a[ab]{2000}c"
NOISE = "".join(random.Random(1).choices("ab", k=8000))


def matching(**patterns: str) -> Json:
    return {"properties": {name: {"pattern": each} for name, each in patterns.items()}}


def doubling(levels: int) -> Json:
    twice = {str(n + 1): {"allOf": [{"$ref": f"#/$defs/{n}"}] * 2} for n in range(levels)}
    return {"$defs": {"0": {}} | twice, "properties": {"x": {"$ref": f"#/$defs/{levels}"}}}


@pytest.mark.parametrize(
    ("schema", "copies", "reason"),
    [
        (matching(x=r"x\p{L}{20}y"), 25, "32 MiB of compiled patterns"),
        (matching(**{f"p{n}": f"^a{n}" for n in range(50)}), 25, "32 MiB of compiled patterns"),
        ({"description": "x" * 250_000}, 20, "4 MiB of schemas"),
        (doubling(12), 70, "1000000 subschemas"),
    ],
    ids=["large patterns", "many patterns", "text", "references"],
)
def test_tools_past_the_budget_are_skipped(
    folder: Folder, serve: Serve, schema: Json, copies: int, reason: str
) -> None:
    folder.write("many.wasm", self_described({f"t{n}": schema for n in range(copies)}))
    host = serve()

    assert copies / 2 < len(host.tools()) < copies
    assert error_type(host.call("many_t0")) is None
    inspected = belljar("inspect", folder / "many.wasm")
    assert reason in " ".join((inspected.stdout + inspected.stderr).split())


def test_a_huge_pattern_is_refused_with_the_remedy(folder: Folder) -> None:
    folder.write("p.wasm", self_described({"fine": {}, "huge": matching(x=r"x\p{L}{60}y")}))
    assert "use `maxLength`" in str(folder.listing()["p.wasm"])


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        (matching(x=INTRICATE), {"x": NOISE}),
        (matching(x="^[ab]*a[ab]{30}c"), {"x": NOISE * 100}),
        (matching(x="^(?:(?=.*c).)*$"), {"x": NOISE}),
        ({"properties": {"x": {"items": {"pattern": INTRICATE}}}}, {"x": [NOISE[:500]] * 20}),
        ({"patternProperties": {INTRICATE: {}}}, {NOISE: 1}),
        ({"additionalProperties": {"pattern": INTRICATE}}, {"x": NOISE}),
        (
            {
                "properties": {
                    "x": {"pattern": INTRICATE, "properties": {"y": {"$ref": "#/properties/x"}}}
                }
            },
            {"x": {"y": NOISE}},
        ),
    ],
    ids=["counted", "ambiguous", "lookahead", "items", "key", "unnamed", "recursive"],
)
def test_a_check_that_could_take_long_is_not_begun(
    folder: Folder, serve: Serve, schema: Json, arguments: Json
) -> None:
    folder.write("p.wasm", self_described({"check": schema}))
    assert "too much text" in text(serve().call("p_check", arguments))


def test_ordinary_patterns_take_large_values(folder: Folder, serve: Serve) -> None:
    large = "QUJD" * 1_000_000
    cases = {
        "base64": (BASE64, large, "?"),
        "image": (
            "^data:image/(png|gif);base64,[A-Za-z0-9+/=]+$",
            f"data:image/png;base64,{large}",
            "?",
        ),
        "visible": (r"\S", large, " "),
        "filled": (r"^(?!\s*$).+", large, " "),
        "counted": ("^.{2,100000}$", large[:100_000], "?"),
        "name": (r"^\p{L}[\p{L} '-]*$", "Zoë " * 1000, "?"),
        "email": (EMAIL, "ada@example.com", "a..b@example.com"),
        "word": (r"\bcat\b", "a cat sat", "concatenate"),
        "intricate": (INTRICATE, "a" * 2001 + "c", "abc"),
    }
    schemas = {name: matching(x=pattern) for name, (pattern, *_) in cases.items()}
    folder.write("p.wasm", self_described(schemas))
    host = serve()
    for name, (_, good, bad) in cases.items():
        result = host.call(f"p_{name}", {"x": good, "unchecked": large[:1_000_000]})
        assert error_type(result) is None, (name, text(result))
        assert "does not match" in text(host.call(f"p_{name}", {"x": bad})), name
