"""Stands in for the host in a project's own tests. It applies no manifest and no limit."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import MagicMock, patch

from wit_world.imports import atomics, client, store, tracing


@dataclass
class FakeHost:
    """What the tools did."""

    store: dict[str, Any] = field(default_factory=dict)
    spans: list[str] = field(default_factory=list)
    progress: list[tuple[float, float | None, str | None]] = field(default_factory=list)


@dataclass
class _Bucket:
    values: dict[str, Any]

    def get(self, key: str) -> bytes | None:
        return json.dumps(self.values[key]).encode() if key in self.values else None

    def set(self, key: str, value: bytes) -> None:
        self.values[key] = json.loads(value)

    def delete(self, key: str) -> None:
        self.values.pop(key, None)

    def list_keys(self, cursor: str | None) -> store.KeyResponse:
        return store.KeyResponse(list(self.values), None)

    def increment(self, key: str, by: int) -> Any:
        self.values[key] = self.values.get(key, 0) + by
        return self.values[key]


@dataclass
class _Cas:
    bucket: _Bucket
    key: str

    def current(self) -> bytes | None:
        return self.bucket.get(self.key)

    def swap(self, value: bytes) -> None:
        self.bucket.set(self.key, value)


@contextmanager
def fake_host(answers: Mapping[str, Mapping[str, object]] | None = None) -> Iterator[FakeHost]:
    """`answers` has the client's reply to each question by key, such as {"action": "accept"}."""
    host, replies = FakeHost(), {key: json.dumps(it) for key, it in (answers or {}).items()}

    def open_span(name: str) -> MagicMock:
        host.spans.append(name)
        return MagicMock()

    with (
        patch.object(store, "open", lambda _: nullcontext(_Bucket(host.store))),
        patch.object(atomics.Cas, "new", _Cas),
        patch.multiple(atomics, increment=_Bucket.increment, swap=_Cas.swap),
        patch.multiple(tracing, Span=open_span),
        patch.multiple(
            client,
            answer=replies.get,
            state=lambda: None,
            can_ask=lambda _: bool(replies),
            notify=MagicMock(),
            progress=lambda *report: host.progress.append(report),
        ),
    ):
        yield host
