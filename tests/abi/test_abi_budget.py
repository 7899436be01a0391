"""What a component's schemas may cost the host: to load, and to check one call."""

import json
import random
from collections.abc import Callable

import pytest
from support import ROOT, Folder, Json, Session, belljar, error_type, run, text
from support.wat import self_described

Serve = Callable[..., Session]
BASE64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
EMAIL = (
    r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]"
    r"@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
)
INTRICATE = "a[ab]{2000}c"
NOISE = "".join(random.Random(1).choices("ab", k=50_000))


def matching(**patterns: str) -> Json:
    return {"properties": {name: {"pattern": each} for name, each in patterns.items()}}


def doubling(levels: int) -> Json:
    twice = {str(n + 1): {"allOf": [{"$ref": f"#/$defs/{n}"}] * 2} for n in range(levels)}
    return {"$defs": {"0": {}} | twice, "properties": {"x": {"$ref": f"#/$defs/{levels}"}}}


@pytest.mark.parametrize(
    ("schema", "copies", "reason"),
    [
        (matching(x=r"x\p{L}{20}y"), 40, "32 MiB of compiled patterns"),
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
    folder.write("p.wasm", self_described({"fine": {}, "huge": matching(x=r"x\p{L}{200}y")}))
    assert "use `maxLength`" in str(folder.listing()["p.wasm"])


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        (matching(x=INTRICATE), {"x": NOISE}),
        (matching(x="^[ab]*a[ab]{30}c"), {"x": NOISE * 20}),
        (matching(x="^(?:(?=.*c).)*$"), {"x": NOISE}),
        (
            {"properties": {"x": {"items": {"pattern": INTRICATE}}}},
            {"x": [NOISE[:2000] + "a" * 2001 + "c"] * 2000},
        ),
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
def test_a_check_that_takes_long_is_given_up(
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


def test_the_patterns_that_zod_emits_take_ordinary_values(folder: Folder, serve: Serve) -> None:
    good = {
        "email()": "ada.lovelace+ops@mail.example.com",
        "uuid()": "123e4567-e89b-42d3-a456-426614174000",
        "iso.datetime({offset: true})": "2028-02-29T10:00:00.123+01:00",
        "iso.duration()": "P1Y2M3DT4H5M6.5S",
        "base64()": "QUJD" * 100,
        "base64url()": "QU_D" * 100,
        "emoji()": "👩‍🚒🔥",
        "ipv4()": "192.0.2.10",
        "ipv6()": "2001:db8:85a3::8a2e:370:7334",
        "cidrv6()": "2001:db8::/32",
        "hostname()": "checkout.shop.svc.cluster.local",
        "string().endsWith('.md')": "a long name " * 30 + ".md",
    }
    long = {"base64()": "QUJD" * 500_000, "emoji()": "🔥" * 5000, "email()": "a" * 5000 + "@b.io"}
    schemas = ", ".join(f"z.toJSONSchema(z.object({{x: z.array(z.{it})}}))" for it in good)
    script = f"const z = require('zod'); console.log(JSON.stringify([{schemas}]))"
    emitted = json.loads(run("node", "-e", script, cwd=ROOT / "tests").stdout)
    folder.write("p.wasm", self_described({f"t{n}": each for n, each in enumerate(emitted)}))
    host = serve()
    for n, (kind, value) in enumerate(good.items()):
        for values in [[value] * 200, [long.get(kind, value)]]:
            result = host.call(f"p_t{n}", {"x": values})
            assert error_type(result) is None, (kind, text(result))
        refused = text(host.call(f"p_t{n}", {"x": [value, "?"]}))
        assert "`x[1]`: expected a string that matches" in refused, kind
