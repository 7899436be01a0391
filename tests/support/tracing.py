"""A caller's trace, and finding things among exported records."""

from collections.abc import Iterable
from typing import Any

from support.otlp import Receiver, Record

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT = "00f067aa0ba902b7"
IN_TRACE = {"traceparent": f"00-{TRACE}-{PARENT}-01"}


def in_trace(number: int) -> dict[str, str]:
    """The `_meta` of a caller in another trace."""
    return {"traceparent": f"00-{number:032x}-{PARENT}-01"}


def having(records: Iterable[Record], **fields: Any) -> list[Record]:
    return [record for record in records if fields.items() <= record.items()]


def only(records: list[Record], **fields: Any) -> Record:
    found = having(records, **fields)
    assert len(found) == 1, f"{len(found)} have {fields}, among {records[:10]}"
    return found[0]


def calls(otlp: Receiver) -> list[Record]:
    """The SERVER spans of tool calls, in the order in which they began."""
    spans = having(otlp.spans(), kind="SERVER")
    spans = [span for span in spans if span["name"].startswith("tools/call")]
    return sorted(spans, key=lambda span: span["start"])


def event(span: Record, name: str) -> Record:
    """The attributes of a span's one event of this name."""
    return only(span["events"], name=name)["attributes"]


def counter(otlp: Receiver, name: str, labels: Record | None = None) -> float:
    """The newest value of the one series that has `labels`."""
    series = {
        frozenset(record["attributes"].items()): record["point"]
        for record in having(otlp.metrics(), name=name)
        if (labels or {}).items() <= record["attributes"].items()
    }
    assert len(series) == 1, f"{name} has {len(series)} series with {labels}"
    [point] = series.values()
    return point.as_int or point.as_double
