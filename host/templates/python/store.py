"""JSON values that last from call to call. The manifest must have `[store]`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from componentize_py_types import Err
from wit_world.imports import atomics
from wit_world.imports import store as host

import hints
from belljar import ToolError


def get(key: str, default: Any = None) -> Any:
    """The value, in JSON's own types: a dataclass comes back as a dict, and a date as text."""
    with _bucket() as bucket:
        return _decode(bucket.get(_key(key)), default)


def set(key: str, value: object) -> None:
    """Takes whatever a tool may return as structured output."""
    with _bucket() as bucket:
        bucket.set(_key(key), _encode(value))


def delete(key: str) -> None:
    """Does nothing if the key is not there."""
    with _bucket() as bucket:
        bucket.delete(_key(key))


def keys() -> list[str]:
    """All of them, sorted."""
    with _bucket() as bucket:
        page = bucket.list_keys(None)
        found = list(page.keys)
        while page.cursor is not None:
            page = bucket.list_keys(page.cursor)
            found += page.keys
        return sorted(found)


def increment(key: str, by: int = 1) -> int:
    """Adds to a counter that starts at 0, and gives the new count. No other call's is lost."""
    if not isinstance(by, int) or by.bit_length() >= 64:
        raise TypeError(f"a counter takes a whole number of up to 63 bits, not {by!r}")
    with _bucket() as bucket:
        return atomics.increment(bucket, _key(key), by)


def update(key: str, change: Callable[[Any], object], default: Any = None) -> Any:
    """Replaces the value by `change(value)`, and gives the new one.

    If another call wrote the key meanwhile, `change` runs again, so it should do nothing else.
    """
    with _bucket() as bucket:
        attempt = atomics.Cas.new(bucket, _key(key))
        while True:
            # A copy of the default, since `change` may alter what it is given.
            changed = change(json.loads(attempt.current() or _encode(default)))
            if changed is None:  # As `list.append` gives. Storing it would lose the list.
                raise TypeError("the change of `update` must return the new value")
            value = _encode(changed)
            try:
                atomics.swap(attempt, value)
                return json.loads(value)
            except Err as error:
                if not isinstance(error.value, atomics.CasError_CasFailed):
                    raise Err(error.value.value) from None
                attempt = error.value.value


@contextmanager
def _bucket() -> Iterator[host.Bucket]:
    try:
        with host.open("default") as bucket:
            yield bucket
    except Err as error:
        if isinstance(error.value, host.Error_Other):
            raise ToolError("StoreFailed", error.value.value) from None
        message = "the manifest has no [store], or this call is read-only"
        raise ToolError("StoreDenied", message) from None


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"a key must be text, not {type(key).__name__}")
    return hints.text(key)


def _encode(value: object) -> bytes:
    return json.dumps(hints.plain(value), ensure_ascii=False, separators=(",", ":")).encode()


def _decode(data: bytes | None, default: Any) -> Any:
    return default if data is None else json.loads(data)
