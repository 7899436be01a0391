"""Type hints as JSON Schemas, and values to and from JSON."""

import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from enum import Enum
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, is_typeddict
from typing import get_args as arguments_of
from typing import get_origin as origin_of
from typing import get_type_hints as hints_of
from uuid import UUID

Schema = dict[str, Any]

_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
# Types that travel as text: what their schema adds, and how they are read.
_TEXTS: dict[type, tuple[Schema, Callable[[str], object]]] = {
    datetime: ({"format": "date-time"}, datetime.fromisoformat),
    date: ({"format": "date"}, date.fromisoformat),
    time: ({"format": "time"}, time.fromisoformat),
    UUID: ({"format": "uuid"}, UUID),
    Decimal: ({}, Decimal),
    Path: ({}, Path),
}
_LISTS = (list, set, frozenset, Sequence, Iterable)


@dataclasses.dataclass(frozen=True)
class Shape:
    """A type's schema, and how to make its value from JSON that fits the schema."""

    schema: Schema
    read: Callable[[Any], Any] = lambda value: value


def shape(hint: Any, inside: tuple[type, ...] = ()) -> Shape:
    """`inside` holds the enclosing records, since a schema may not refer to itself."""
    hint = getattr(hint, "__value__", hint)  # What a `type` statement names.
    kind, parts = origin_of(hint) or hint, arguments_of(hint)
    if kind in (Annotated, Required, NotRequired):
        inner = shape(parts[0], inside)
        notes = [{"description": it} if isinstance(it, str) else it for it in parts[1:]]
        more = {key: it[key] for it in notes if isinstance(it, Mapping) for key in it}
        return Shape(inner.schema | more, inner.read)
    if kind in (Any, object):
        return Shape({})
    if kind is int:
        return Shape({"type": "integer"}, int)  # JSON Schema lets 3.0 pass.
    if kind in _PLAIN:
        return Shape({"type": _PLAIN[kind]})
    if kind in _TEXTS:
        return Shape({"type": "string"} | _TEXTS[kind][0], _TEXTS[kind][1])
    if kind is Literal:
        return _choice(parts)
    if kind in (Union, UnionType):
        return _either([shape(it, inside) for it in parts])
    if kind in _LISTS or (kind is tuple and parts[1:] == (...,)):
        item = shape(parts[0] if parts else Any, inside)
        collect = list if kind in (Sequence, Iterable) else kind
        return Shape(
            {"type": "array", "items": item.schema}, lambda it: collect(map(item.read, it))
        )
    if kind in (dict, Mapping):
        keys, values = (shape(it, inside) for it in parts or (str, Any))
        schema = {"type": "object", "additionalProperties": values.schema}
        if keys.schema.get("type") == "string" and "enum" in keys.schema:
            schema["propertyNames"] = keys.schema
        return Shape(schema, lambda it: {keys.read(key): values.read(it[key]) for key in it})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return _choice(list(kind))
    if kind in inside:
        return Shape({"type": "object"}, lambda it: _read_nested(kind, it))
    if is_typeddict(kind) or dataclasses.is_dataclass(kind):
        return _class(kind, (*inside, kind))
    raise TypeError(f"{hint} has no JSON Schema: use a dataclass, a list or a plain type")


def record(fields: Mapping[str, Shape], required: list[str]) -> Shape:
    """An object with these keys and no others."""
    properties = {name: it.schema for name, it in fields.items()}
    schema = {"type": "object", "properties": properties, "required": required}

    def read(given: dict[str, Any]) -> dict[str, Any]:
        values = {}
        for name, value in given.items():
            try:
                values[name] = fields[name].read(value)
            except InvalidOperation as error:  # Its own text is a list of classes.
                raise ValueError(f"{name}: write a decimal number, such as 1.5") from error
            except (ValueError, ArithmeticError) as error:
                raise ValueError(f"{name}: {error}") from error
        return values

    return Shape(schema | {"additionalProperties": False}, read)


def _class(kind: Any, inside: tuple[type, ...]) -> Shape:
    hints = hints_of(kind, include_extras=True)
    computed: set[str] = set()
    if is_typeddict(kind):
        optional = {name for name in hints if origin_of(hints[name]) is NotRequired}
        optional |= kind.__optional_keys__
    else:
        fields, missing = dataclasses.fields(kind), dataclasses.MISSING
        hints = {it.name: hints[it.name] for it in fields}
        computed = {it.name for it in fields if not it.init}
        needed = {it.name for it in fields if it.default is it.default_factory is missing}
        optional = hints.keys() - needed | computed
    shapes = {name: shape(hint, inside) for name, hint in hints.items()}
    shapes |= {name: Shape(shapes[name].schema | {"readOnly": True}) for name in computed}
    whole = record(shapes, [name for name in hints if name not in optional])

    def read(given: dict[str, Any]) -> Any:
        return kind(**whole.read({key: it for key, it in given.items() if key not in computed}))

    return Shape(whole.schema, read)


def _choice(options: Sequence[object]) -> Shape:
    values = [plain(it) for it in options]
    kinds = {_PLAIN[type(it)] for it in values}
    schema: Schema = {"type": kinds.pop()} if len(kinds) == 1 else {}
    return Shape(schema | {"enum": values}, lambda it: options[values.index(it)])


def _either(shapes: list[Shape]) -> Shape:
    """A value is read as the first type that takes it. 3.0 is a float before it is an int."""

    def read(value: Any) -> Any:
        fitting = [it for it in shapes if _fits(it.schema, value)]
        if not fitting:
            raise ValueError("it is none of the allowed values")
        *others, last = sorted(fitting, key=lambda it: it.schema.get("type") != _kind(value))
        for option in others:
            try:
                return option.read(value)
            except (ValueError, TypeError, KeyError, ArithmeticError):
                continue
        return last.read(value)

    return Shape({"anyOf": [it.schema for it in shapes]}, read)


def _read_nested(kind: type, value: object) -> Any:
    """A record inside itself, of which the host knows only that it is an object."""
    whole = shape(kind)
    if not _fits(whole.schema, value):
        raise ValueError(f"it does not have the keys and types of {kind.__name__}")
    return whole.read(value)


def _kind(value: object) -> str:
    return _PLAIN.get(type(value), "array" if isinstance(value, list) else "object")


def _fits(schema: Schema, value: Any) -> bool:
    """Whether it has the schema's types throughout. Reading would make 1 of both 1.5 and "01"."""
    if "anyOf" in schema:
        return any(_fits(it, value) for it in schema["anyOf"])
    kind = _kind(value)
    wanted = schema.get("type", kind)
    if (kind, wanted) in [("integer", "number"), ("number", "integer")]:
        return bool(wanted == "number" or value.is_integer())
    if kind != wanted or value not in schema.get("enum", [value]):
        return False
    if kind == "array":
        return all(_fits(schema.get("items", {}), it) for it in value)
    if kind != "object":
        return True
    known, other = schema.get("properties", {}), schema.get("additionalProperties", {})
    members = [(known.get(key, other), it) for key, it in value.items()]
    has_all = value.keys() >= set(schema.get("required", []))
    return has_all and all(part is not False and _fits(part, it) for part, it in members)


def text(value: object) -> str:
    """Text that the host can take. Another type, or half of a surrogate pair, would be a trap."""
    whole = value if isinstance(value, str) else str(value)
    return whole if whole.isascii() else re.sub(r"[\ud800-\udfff]", "\ufffd", whole)


def plain(value: Any) -> Any:
    """The value in JSON's own types."""
    match value:
        case Enum():
            return plain(value.value)
        case float() if not math.isfinite(value):
            return None
        case None | int() | float():
            return value
        case str():
            return text(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case Decimal() | UUID() | PurePath():
            return text(value)
        case Mapping():
            return {plain(key): plain(it) for key, it in value.items()}
        case _ if dataclasses.is_dataclass(value):
            return {it.name: plain(getattr(value, it.name)) for it in dataclasses.fields(value)}
        case Iterable() if not isinstance(value, bytes | bytearray):
            return [plain(it) for it in value]
    raise TypeError(f"a result cannot hold {type(value).__name__}: return text, a list or a dict")
