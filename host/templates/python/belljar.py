"""Connects Python functions to the host, through the contract in wit/."""

import asyncio
import inspect
import json
import os
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import NoneType
from typing import Any, TypeVar, get_args, get_type_hints, overload

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.tools import Annotations, Output, ToolInfo
from wit_world.imports import belljar_tool_types as types
from wit_world.imports import client, tracing

import database
import hints

F = TypeVar("F", bound=Callable[..., object])
Option = str | bool | Mapping[str, object]

_HINTS = ["read_only", "destructive", "idempotent", "open_world"]
_LOGGED_FRAMES = 20
# The template's own modules. An error's place is in the code that called them.
_PLUMBING = ["belljar", "bundle", "client", "database", "event_loop", "hints", "store", "web"]


@dataclass(frozen=True)
class Image:
    """Return one, alone or in a list with text."""

    data: bytes
    mime_type: str = "image/png"


@dataclass(frozen=True)
class _Tool:
    function: Callable[..., Any]
    info: ToolInfo
    arguments: hints.Shape
    wraps_result: bool


_tools: dict[str, _Tool] = {}


class ToolError(Exception):
    """Fails the call. `kind` is a fixed name that is always exported: put no data in it."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Ending(BaseException):
    """Ends the call, as for a question. `except Exception` lets it pass."""

    def __init__(self, outcome: types.Error) -> None:
        self.outcome = outcome


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(**options: Option) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **options: Option) -> F | Callable[[F], F]:
    """Makes a function a tool, with schemas from its type hints.

    The options are `title`, and the hints `read_only`, `destructive`, `idempotent` and
    `open_world`. A dict under a parameter's name is that parameter's JSON Schema.
    """

    def register(function: F) -> F:
        if function.__name__ in _tools:
            raise TypeError(f"two tools are named {function.__name__}")
        _tools[function.__name__] = _describe(function, options)
        return function

    return register(function) if function else register


def _describe(function: Callable[..., Any], options: Mapping[str, Any]) -> _Tool:
    name, description = function.__name__, inspect.getdoc(function)
    parameters = inspect.signature(function).parameters
    schemas = {key: it for key, it in options.items() if isinstance(it, Mapping)}
    settings = {key: it for key, it in options.items() if key not in schemas}
    if not description:
        raise TypeError(f"{name} needs a docstring, which is what the model reads")
    if unknown := (schemas.keys() - parameters.keys()) | (settings.keys() - {"title", *_HINTS}):
        raise TypeError(f"{name} has no parameter or option {', '.join(sorted(unknown))}")

    hinted, fields = get_type_hints(function, include_extras=True), {}
    for key, parameter in parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{name} takes its arguments by name, which `{parameter}` does not")
        if key in schemas:
            fields[key] = hints.Shape(dict(schemas[key]))
        elif key in hinted:
            fields[key] = hints.shape(hinted[key])
            if isinstance(parameter.default, str | int | float):
                fields[key].schema["default"] = hints.plain(parameter.default)
        else:
            raise TypeError(f"{name} needs a type hint for `{key}`")
    required = [key for key, it in parameters.items() if it.default is it.empty]
    arguments = hints.record(fields, required)

    output = _output_schema(hinted.get("return", Any))
    wraps_result = output is not None and output.get("type") != "object"
    if output and wraps_result:
        output = hints.record({"result": hints.Shape(output)}, ["result"]).schema
    info = ToolInfo(
        name,
        settings.get("title"),
        description,
        json.dumps(arguments.schema),
        json.dumps(output) if output else None,
        Annotations(*map(settings.get, _HINTS)),
    )
    return _Tool(function, info, arguments, wraps_result)


def _output_schema(hint: Any) -> hints.Schema | None:
    """None for text and images, and for a type that no schema describes."""

    def has_image(hint: Any) -> bool:
        return hint is Image or any(map(has_image, get_args(hint)))

    if hint in (str, NoneType) or has_image(hint):
        return None
    try:
        return hints.shape(hint).schema or None
    except TypeError:
        return None


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Tells the client how far the work is. `done` must grow from one report to the next."""
    said = None if message is None else hints.text(message)
    client.progress(float(done), None if total is None else float(total), said)


def span(name: str, attributes: Mapping[str, str | float] | None = None) -> tracing.Span:
    """Opens a span, for use in `with`. Its attributes are always exported."""
    opened = tracing.Span(hints.text(name))
    pairs = (attributes or {}).items()
    opened.set_attributes([tracing.Attribute(hints.text(key), _value(it)) for key, it in pairs])
    return opened


def _value(value: str | float) -> tracing.Value:
    match value:
        case bool():
            return tracing.Value_Boolean(value)
        case int() if value.bit_length() < 64:
            return tracing.Value_Integer(value)
        case float():
            return tracing.Value_Real(value)
        case _:
            return tracing.Value_Text(hints.text(value))


class Tools(exports.Tools):
    """What the host calls. It has checked the arguments against the schema."""

    def describe(self) -> list[ToolInfo]:
        return [it.info for it in _tools.values()]

    def call(self, name: str, arguments: str) -> Output:
        if name not in _tools:
            raise Err(types.Error_NotFound())
        chosen = _tools[name]
        try:
            values = chosen.arguments.read(json.loads(arguments))
        except ValueError as error:
            raise Err(types.Error_InvalidArguments(hints.text(error))) from error
        except Exception as error:  # A dataclass runs code of its own.
            raise Err(types.Error_Failed(_failure(error))) from error
        try:
            result = chosen.function(**values)
            if inspect.iscoroutine(result):
                result = asyncio.run(result)
            return _output({"result": result} if chosen.wraps_result else result)
        except BaseException as error:  # Whatever got past, `sys.exit` too, would be a trap.
            raise Err(_outcome(error)) from error
        finally:
            database.end_call()


def _output(result: object) -> Output:
    if result is None:
        return Output([], None)
    has_image = isinstance(result, list) and any(isinstance(it, Image) for it in result)
    if has_image or isinstance(result, str | Image):
        return Output(
            [_block(it) for it in (result if isinstance(result, list) else [result])], None
        )
    data = hints.plain(result)
    return Output([], json.dumps(data if isinstance(data, dict) else {"result": data}))


def _block(value: object) -> types.Content:
    if isinstance(value, Image):
        return types.Content_Image(types.Media(bytes(value.data), value.mime_type))
    data = hints.plain(value)
    return types.Content_Text(data if isinstance(value, str) else json.dumps(data))


def _outcome(error: BaseException) -> types.Error:
    while isinstance(
        error, BaseExceptionGroup
    ):  # As from a TaskGroup, whose own text says nothing.
        error = error.exceptions[0]
    return error.outcome if isinstance(error, Ending) else types.Error_Failed(_failure(error))


def _failure(error: BaseException) -> types.Failure:
    """Says where an unexpected error came from, and logs the way there."""
    if isinstance(error, ToolError):
        return types.Failure(hints.text(error.kind), hints.text(error))
    kind, project = type(error).__name__, os.path.dirname(__file__) + "/"
    frames = [(it.f_code, line) for it, line in traceback.walk_tb(error.__traceback__)]
    plumbing = {f"{project}{name}.py" for name in _PLUMBING}
    places = [
        f"{code.co_filename.removeprefix(project)}:{line}, in {code.co_name}"
        for code, line in reversed(frames)
        if code.co_filename not in plumbing
    ]
    # The log is always exported, so it leaves out the error's text, which may hold a user's data.
    tracing.log(tracing.Level.ERROR, "\n  at ".join([kind, *places[:_LOGGED_FRAMES]]), [])
    # Frozen and generated code has a name such as `<string>`.
    own = [f" ({place})" for place in places if not place.startswith(("/", "<"))]
    return types.Failure(kind, hints.text(f"{kind}: {error}{own[0] if own else ''}"))
