"""An HTTP client on wasi:http, since a component has no sockets or TLS of its own."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urljoin, urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import monotonic_clock, outgoing_handler, poll, streams
from wit_world.imports import wasi_http_types as http

from belljar import ToolError

_METHODS: dict[str, http.Method] = {
    "GET": http.Method_Get(),
    "HEAD": http.Method_Head(),
    "POST": http.Method_Post(),
    "PUT": http.Method_Put(),
    "PATCH": http.Method_Patch(),
    "DELETE": http.Method_Delete(),
}
_READ_SIZE = 65536
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 20
_CREDENTIALS = ("authorization", "cookie", "proxy-authorization")


@dataclass(frozen=True)
class Response:
    """A whole response, of any status."""

    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case. The values of a repeated header are joined by commas."""


def request(
    method: str,
    url: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | str = b"",
    *,
    timeout: float | None = None,
    follow_redirects: bool = True,
) -> Response:
    """Sends a request. Encode text in `url` with urllib.parse.

    `timeout` is in seconds, and covers every redirect and the whole body. The host checks each
    redirect against the manifest, as it does the first request.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    method, sent = method.upper(), {key.lower(): it for key, it in (headers or {}).items()}
    body = body.encode() if isinstance(body, str) else body
    for _ in range(_MAX_REDIRECTS + 1):
        response = _send(method, url, sent, body, deadline)
        location = response.headers.get("location")
        if not (follow_redirects and location and response.status in _REDIRECTS):
            return response
        is_posted = response.status in (301, 302) and method == "POST"
        if is_posted or (response.status == 303 and method != "HEAD"):
            method, body = "GET", b""
            sent = {key: it for key, it in sent.items() if not key.startswith("content-")}
        origin, url = urlsplit(url)[:2], urljoin(url, location)
        if urlsplit(url)[:2] != origin:
            sent = {key: it for key, it in sent.items() if key not in _CREDENTIALS}
    raise ToolError("UpstreamError", f"there were more than {_MAX_REDIRECTS} redirects")


def _send(
    method: str, url: str, headers: dict[str, str], body: bytes, deadline: float | None
) -> Response:
    outgoing = _outgoing(method, url, dict(headers), len(body))
    try:
        return _exchange(outgoing, body, deadline)
    except TimeoutError:
        message = f"{urlsplit(url).hostname} did not answer in time"
        raise ToolError("UpstreamTimeout", message) from None
    except Err as error:
        denied = isinstance(error.value, http.ErrorCode_HttpRequestDenied)
        message = f"the request to {urlsplit(url).hostname} failed: {error.value}"
        raise ToolError("Denied" if denied else "UpstreamUnreachable", message) from None


def _outgoing(method: str, url: str, headers: dict[str, str], size: int) -> http.OutgoingRequest:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise ToolError("InvalidRequest", "a URL must start with http:// or https://")
    if size:
        headers["content-length"] = str(size)
    with _checked(f"one of these headers cannot be sent: {', '.join(headers)}"):
        fields = http.Fields.from_list([(name, it.encode()) for name, it in headers.items()])
    outgoing = http.OutgoingRequest(fields)
    with _checked(f"{method!r} is not a method"):
        outgoing.set_method(_METHODS.get(method, http.Method_Other(method)))
    with _checked("the URL is not valid: encode text in it with urllib.parse.quote"):
        outgoing.set_scheme(http.Scheme_Https() if parts.scheme == "https" else http.Scheme_Http())
        outgoing.set_authority(parts.netloc)
        outgoing.set_path_with_query((parts.path or "/") + (parts.query and f"?{parts.query}"))
    return outgoing


@contextmanager
def _checked(problem: str) -> Iterator[None]:
    """The host refuses a part of a request without saying why."""
    try:
        yield
    except Err:
        raise ToolError("InvalidRequest", problem) from None


def _exchange(outgoing: http.OutgoingRequest, body: bytes, deadline: float | None) -> Response:
    sink = outgoing.body() if body else None
    with outgoing_handler.handle(outgoing, None) as pending:
        if sink:
            _write(sink, body, deadline)
        _wait(pending.subscribe(), deadline)
        match pending.get():
            case Ok(Ok(response)):
                return Response(response.status(), _read(response, deadline), _headers(response))
            case Ok(Err() as error):
                raise error
    raise AssertionError("a ready response can be taken once")


def _wait(event: poll.Pollable, deadline: float | None) -> None:
    with event:
        if deadline is None:
            poll.poll([event])
            return
        left = deadline - time.monotonic()
        with monotonic_clock.subscribe_duration(max(0, int(left * 1e9))) as timer:
            if left <= 0 or 0 not in poll.poll([event, timer]):
                raise TimeoutError


def _write(sink: http.OutgoingBody, body: bytes, deadline: float | None) -> None:
    with sink.write() as stream:
        try:
            start = 0
            while start < len(body):
                _wait(stream.subscribe(), deadline)
                if room := stream.check_write():
                    stream.write(body[start : start + room])
                    start += room
        except Err:
            return  # The response says why.
    http.OutgoingBody.finish(sink, None)


def _headers(response: http.IncomingResponse) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    with response.headers() as fields:
        for name, value in fields.entries():
            values.setdefault(name.lower(), []).append(value.decode(errors="replace"))
    return {name: ", ".join(it) for name, it in values.items()}


def _read(response: http.IncomingResponse, deadline: float | None) -> bytes:
    data = bytearray()
    with response.consume() as body, body.stream() as stream:
        try:
            while True:
                _wait(stream.subscribe(), deadline)
                data += stream.read(_READ_SIZE)
        except Err as error:
            if not isinstance(error.value, streams.StreamError_Closed):
                raise
    return bytes(data)
