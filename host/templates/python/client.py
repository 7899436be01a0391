"""Asks the MCP client that made this call: its user, its model, or for its folders.

A question with no answer yet ends the call. The host asks the client, then runs the tool again from
the top, and this time the question has its answer. So change nothing before the last question.
A key names each question from round to round. The manifest's `ask` must list its kind.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from wit_world.imports import belljar_tool_types as types
from wit_world.imports import client as host
from wit_world.imports import tracing

import hints
from belljar import Ending

T = TypeVar("T")
Json = dict[str, Any]
Kind = Literal["elicitation", "sampling", "roots"]

_FIELD_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}


@dataclass(frozen=True)
class Root:
    """One of the client's folders. A tool can open only what its manifest mounts."""

    uri: str
    name: str | None = None


def can_ask(kind: Kind) -> bool:
    """Whether the client can answer this kind of question, and the manifest allows it."""
    return host.can_ask(types.InputKind[kind.upper()])


def log(level: Literal["debug", "info", "warn", "error"], message: str) -> None:
    """Sends the client a log message, if it asked for this level."""
    host.notify(tracing.Level[level.upper()], hints.text(message))


def confirm(key: str, message: str) -> bool:
    """Whether the user says yes."""
    return _filled_in(key, message, {"type": "object", "properties": {}}) is not None


def elicit(key: str, message: str, form: type[T]) -> T | None:
    """Has the user fill in a dataclass or TypedDict. None if they decline or cancel."""
    shape = hints.shape(form)
    fields = {name: _field(name, it) for name, it in shape.schema["properties"].items()}
    required = shape.schema["required"]
    given = _filled_in(key, message, {"type": "object", "properties": fields, "required": required})
    if given is None:
        return None
    # The host checks a tool's arguments, but not its answers.
    values = {name: given[name] for name in fields if given.get(name) is not None}
    for name in [*values, *required]:
        if type(values.get(name)) not in _FIELD_TYPES[fields[name]["type"]]:
            raise _malformed(f"`{name}`, of type {fields[name]['type']}")
    try:
        filled: T = shape.read(values)
    except ValueError as error:
        raise _malformed(f"valid values ({error})") from error
    return filled


def sample(key: str, prompt: str, max_tokens: int = 1000) -> str:
    """The text with which the client's model answers `prompt`."""
    message = {"role": "user", "content": {"type": "text", "text": prompt}}
    params = {"messages": [message], "maxTokens": max_tokens}
    content = ask({key: ("sampling", params)})[key].get("content")
    blocks = content if isinstance(content, list) else [content]
    texts = [it["text"] for it in blocks if isinstance(it, dict) and "text" in it]
    if not texts:
        raise _malformed("text in `content`")
    return "".join(texts)


def roots(key: str = "roots") -> list[Root]:
    """The client's folders."""
    answer = ask({key: ("roots", {})})[key]
    try:
        return [Root(it["uri"], it.get("name")) for it in answer["roots"]]
    except (KeyError, TypeError) as error:
        raise _malformed("a list of `roots`") from error


def ask(questions: Mapping[str, tuple[Kind, Json]]) -> dict[str, Json]:
    """Asks several questions in one round. Takes and gives MCP's own params and results, by key."""
    # The host gives only the last round's answers, so the earlier ones travel in the state.
    state = json.loads(host.state() or '{"answers": {}, "asked": []}')
    answers: dict[str, Json] = state["answers"]
    for key in [*state["asked"], *questions]:
        if key not in answers and (reply := host.answer(key)) is not None:
            answers[key] = json.loads(reply)
    requests = [
        types.InputRequest(key, types.InputKind[kind.upper()], json.dumps(params))
        for key, (kind, params) in questions.items()
        if key not in answers
    ]
    if requests:
        state = json.dumps({"answers": answers, "asked": [it.key for it in requests]})
        raise Ending(types.Error_InputRequired(types.InputRequired(requests, state)))
    return {key: answers[key] for key in questions}


def _filled_in(key: str, message: str, schema: Json) -> Json | None:
    answer = ask({key: ("elicitation", {"message": message, "requestedSchema": schema})})[key]
    action, content = answer.get("action"), answer.get("content") or {}
    if action not in ("accept", "decline", "cancel") or not isinstance(content, dict):
        raise _malformed("an `action` of accept, decline or cancel, and an object as `content`")
    return content if action == "accept" else None


def _field(name: str, schema: Json) -> Json:
    """A form has no null: an optional field is left out."""
    match [it for it in schema.get("anyOf", []) if it.get("type") != "null"]:
        case [only]:
            schema = only | {key: it for key, it in schema.items() if key != "anyOf"}
    if schema.get("type") not in _FIELD_TYPES:
        raise TypeError(f"a form cannot hold `{name}`: use text, a number, a boolean or a choice")
    return schema


def _malformed(expected: str) -> Ending:
    return Ending(types.Error_InvalidArguments(f"the client's answer must have {expected}"))
