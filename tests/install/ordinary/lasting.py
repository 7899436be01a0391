"""Tools that ask, store and query, which test_new_python.py adds to a new project."""

import asyncio
import contextlib
import importlib
import json
import sqlite3
import time
from pathlib import Path
from typing import Any

import client
import database
import store
from belljar import ToolError, progress, span, tool


@tool
async def survey() -> dict[str, Any]:
    """Asks in three rounds, from places that would swallow or wrap an ordinary exception."""

    async def opinion():
        with contextlib.suppress(Exception):
            return client.sample("opinion", "Well?", 5)

    if not client.can_ask("sampling"):
        return {"opinion": None}
    async with asyncio.TaskGroup() as group:
        task = group.create_task(opinion())
    folders = client.roots()
    both = client.ask({"a": ("roots", {}), "b": ("roots", {})})
    return {"opinion": task.result(), "folders": folders, "both": list(both)}


@tool
async def fails_in_a_task() -> None:
    """Fails inside a group."""

    async def fail():
        raise ToolError("Inner", "the real cause")

    async with asyncio.TaskGroup() as group:
        group.create_task(fail())


@tool
def stored(operation: str, arguments: list[Any]) -> dict[str, Any]:
    """Calls a function of the store."""
    return {"value": getattr(store, operation)(*arguments)}


@tool
def enlist(number: int) -> list[int]:
    """Changes a value slowly, so that calls collide."""

    def add(numbers):
        time.sleep(0.005)
        numbers.append(number)
        return numbers

    return store.update("list", add, [])


@tool
def write(path: str, text: str) -> None:
    """Writes a file."""
    Path(path).write_text(text)


@tool
def sql(
    path: str, statements: list[str], then: str = "commit", unlock: float | None = None
) -> dict[str, Any]:
    """Runs statements, and ends in one of the ways that calls do."""
    is_uri = path.startswith("file:")
    file = path if is_uri else Path(__file__).parent / path
    if unlock is not None:
        database.unlock(file, unlock)
    connection = sqlite3.connect(file, timeout=0.1, uri=is_uri)
    rows = [connection.execute(it).fetchall() for it in statements]
    if then == "commit":
        connection.commit()
    elif then == "hang":
        time.sleep(3600)
    elif then == "raise":
        raise KeyError("name")
    return {"rows": rows[-1]}


@tool
def chatter() -> None:
    """Logs to the client."""
    client.log("debug", "Too fine")
    client.log("warn", "Careful")
    client.log("error", {"code": 7})


@tool
def slip(name: str) -> Any:
    """Makes one of the slips that no type checker was there to stop."""
    half = json.loads(r'"a\ud83d"')
    match name:
        case "file":
            Path("/absent").read_text()
        case "import":
            importlib.import_module("absent")
        case "attributes":
            with span("work", {"user": None, "ids": [1], "huge": 1 << 70}):
                progress(1, 2, 3)
            return "done"
        case "update":
            store.update("list", lambda items: items.append(2))
        case "twice":
            tool(slip)
        case "text":
            return half
        case "structure":
            return {half: [half]}
    raise ToolError("Half", half)
