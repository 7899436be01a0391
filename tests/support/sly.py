"""The `sly` guest, which claims to be read-only and sends any request that it is given."""

from typing import Any

from support.protocol import Json, error_type, text
from support.stdio import Session


def arguments(
    url: str, method: str = "GET", body: str | bytes = "", headers: Json | None = None, **more: Any
) -> Json:
    raw = body.encode() if isinstance(body, str) else body
    pairs = [list(pair) for pair in (headers or {}).items()]
    return {"url": url, "method": method, "body": raw.decode("latin-1"), "headers": pairs} | more


def sends(host: Session, *request: Any, **more: Any) -> Json:
    """Returns the response's `status`, `headers`, `size` and the start of its `body`."""
    result = host.call("sly_send", arguments(*request, **more))
    assert error_type(result) is None, str(result)[:1000]
    return result["structuredContent"]


def stopped(host: Session, expected: str, *request: Any, **more: Any) -> str:
    """Checks how a request fails, and returns the error's text."""
    result = host.call("sly_send", arguments(*request, **more))
    assert error_type(result) == expected, (str(request)[:300], str(result)[:1000])
    return text(result)
