"""Ordinary Python, which test_new_ordinary.py adds to a new project."""

import asyncio
import json
import os
import random
import time
import zoneinfo
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import web
from belljar import Image, progress, tool


@tool
def oslo(library: Literal["zoneinfo", "dateutil", "pytz"]) -> str:
    """Imports late, as libraries do."""
    if library == "zoneinfo":
        from zoneinfo import ZoneInfo as zone
    elif library == "dateutil":
        from dateutil.tz import gettz as zone
    else:
        from pytz import timezone as zone
    return datetime(2027, 1, 4, 10, tzinfo=UTC).astimezone(zone("Europe/Oslo")).isoformat()


@tool
def lazy():
    """Uses what the library imports on first use."""
    import importlib.metadata
    import statistics

    return {
        "day": datetime.strptime("4 Jan 2027", "%d %b %Y").date(),
        "codec": "ø".encode("cp865").hex(),
        "median": statistics.median([1, 2, 9]),
        "version": importlib.metadata.version("pytz"),
        "listed": "Europe/Oslo" in zoneinfo.available_timezones(),
    }


@tool
def read(path: str) -> str:
    """Reads a file of the project, or of a mount."""
    return (Path(__file__).parent / path).read_text()


@tool
def files() -> list[str]:
    """Lists the project."""
    here = Path(__file__).parent
    return [os.path.relpath(it, here) for it in here.rglob("*") if it.is_file()]


@tool
def dice() -> float:
    """Must not repeat what the build rolled."""
    return random.random()


async def double(number):
    await asyncio.sleep(0.01)
    return await asyncio.to_thread(lambda: 2 * number)


@tool
async def doubles(numbers: list[int]) -> list[int]:
    """Waits."""
    return await asyncio.gather(*map(double, numbers))


@tool
def runs_its_own_loop() -> int:
    """Waits too."""
    return asyncio.run(double(21))


def name_of(user):
    return user["name"]


@tool
def fails(how: str):
    """Fails two frames down, or in the worst ways."""
    if how == "exit":
        raise SystemExit(3)
    return object() if how == "result" else name_of({})


class Level(Enum):
    LOW = "low"
    HIGH = "high"


class Owner(TypedDict):
    team: str
    phone: NotRequired[str]


@dataclass
class Incident:
    day: date
    level: Level
    cost: Decimal | None = None
    owners: list[Owner] = field(default_factory=list)


@tool(title="Postpone", idempotent=True, destructive=False)
def postpone(
    incident: Incident, years: Annotated[int, "How long.", {"minimum": 1}] = 1
) -> Incident:
    """Takes and gives typed values."""
    assert incident.level is Level.HIGH
    incident.day = incident.day.replace(year=incident.day.year + years)
    return incident


@dataclass
class Count:
    value: int
    parts: list["Count"] = field(default_factory=list)


@dataclass
class Code:
    value: str
    length: int = field(init=False)

    def __post_init__(self):
        self.length = len(self.value)


@tool
def received(
    many: list[int] | list[float] | list[str] | dict[str, int] | dict[str, float] | None = None,
    one: Count | Code | int | float | None = None,
    levels: dict[Level, Decimal] | None = None,
) -> str:
    """Says what Python got."""
    return repr(many or one or levels)


@tool
def sloppy(url: str, method: str = "POST", header: str = "x-any") -> int:
    """Sends text as a body, and encodes nothing."""
    return web.request(method, url, {header: "1"}, "blå").status


@tool(title={"type": "string", "maxLength": 5})
def by_schema(title):
    """Is written as released projects are."""
    return {"title": title}


@tool
def chart() -> list[str | Image]:
    """Draws."""
    progress(1, 2, "Drawing")
    return ["A chart.", Image(b"\x89PNG")]


@tool
def send(
    url: str, body: str = "", times: int = 1, timeout: float | None = None, follow: bool = True
):
    """Makes a request."""
    method, headers = "POST" if body else "GET", {"Authorization": "mine"}
    sent = body.encode() * times
    response = web.request(method, url, headers, sent, timeout=timeout, follow_redirects=follow)
    said = {"status": response.status, "body": response.body.decode()}
    return json.dumps(said | {"etag": response.headers.get("etag")})


@tool
def fickle(url: str):
    """Depends on HTTP, clocks and randomness."""
    started = time.monotonic()
    answer = web.request("POST", url, {}, os.urandom(8)).body.decode()
    took = time.monotonic() - started
    return {"answer": answer, "now": time.time(), "took": took, "number": random.random()}
