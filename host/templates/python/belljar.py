"""Connects Python functions to the host, through the contract in wit/."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import TypeVar

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.tools import Annotations, Output, ToolInfo
from wit_world.imports import belljar_tool_types as types
from wit_world.imports import tracing

Function = Callable[..., str | dict[str, object]]
F = TypeVar("F", bound=Function)

_tools: dict[str, tuple[Function, ToolInfo]] = {}


class ToolError(Exception):
    """Fails the call. `kind` is a fixed name that is always exported: put no data in it."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def tool(**schemas: Mapping[str, object]) -> Callable[[F], F]:
    """Makes a function a tool. Give a JSON Schema for each of its parameters.

    A parameter with a default may be left out. Return text, or a dict for structured output.
    """

    def register(function: F) -> F:
        parameters = inspect.signature(function).parameters
        description = inspect.getdoc(function)
        if not description or parameters.keys() != schemas.keys():
            raise TypeError(f"{function.__name__} needs a docstring and one schema per parameter")
        schema = {
            "type": "object",
            "properties": schemas,
            "required": [key for key, it in parameters.items() if it.default is it.empty],
            "additionalProperties": False,
        }
        hints = Annotations(None, None, None, None)
        info = ToolInfo(function.__name__, None, description, json.dumps(schema), None, hints)
        _tools[info.name] = (function, info)
        return function

    return register


def span(name: str, attributes: Mapping[str, str | float] | None = None) -> tracing.Span:
    """Opens a span, for use in `with`. Its attributes are always exported."""
    opened = tracing.Span(name)
    pairs = (attributes or {}).items()
    opened.set_attributes([tracing.Attribute(key, _value(value)) for key, value in pairs])
    return opened


def _value(value: str | float) -> tracing.Value:
    match value:
        case bool():
            return tracing.Value_Boolean(value)
        case int():
            return tracing.Value_Integer(value)
        case float():
            return tracing.Value_Real(value)
        case _:
            return tracing.Value_Text(value)


class Tools(exports.Tools):
    """What the host calls. It has checked the arguments against the schema."""

    def describe(self) -> list[ToolInfo]:
        return [info for _, info in _tools.values()]

    def call(self, name: str, arguments: str) -> Output:
        if name not in _tools:
            raise Err(types.Error_NotFound())
        function, _ = _tools[name]
        try:
            result = function(**json.loads(arguments))
        except Exception as error:
            kind = error.kind if isinstance(error, ToolError) else type(error).__name__
            raise Err(types.Error_Failed(types.Failure(kind, str(error)))) from error
        if isinstance(result, str):
            return Output([types.Content_Text(result)], None)
        return Output([], json.dumps(result))
