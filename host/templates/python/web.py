"""An HTTP client on wasi:http, since a component has no sockets or TLS of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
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
_WRITE_SIZE = 4096  # The most that WASI takes in one blocking write.
_READ_SIZE = 65536


@dataclass(frozen=True)
class Response:
    """A whole response, of any status. Redirects are not followed."""

    status: int
    body: bytes


def request(
    method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes = b""
) -> Response:
    """Sends a request, within the call's timeout. Encode text in `url` with urllib.parse."""
    try:
        return _exchange(_outgoing(method, url, dict(headers or {}), len(body)), body)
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
    fields = http.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    outgoing = http.OutgoingRequest(fields)
    outgoing.set_method(_METHODS.get(method, http.Method_Other(method)))
    outgoing.set_scheme(http.Scheme_Https() if parts.scheme == "https" else http.Scheme_Http())
    outgoing.set_authority(parts.netloc)
    outgoing.set_path_with_query((parts.path or "/") + (parts.query and f"?{parts.query}"))
    return outgoing


def _exchange(outgoing: http.OutgoingRequest, body: bytes) -> Response:
    sink = outgoing.body() if body else None
    with outgoing_handler.handle(outgoing, None) as pending:
        if sink:
            _write(sink, body)
        with pending.subscribe() as ready:
            ready.block()
        match pending.get():
            case Ok(Ok(response)):
                return Response(response.status(), _read(response))
            case Ok(Err() as error):
                raise error
    raise AssertionError("a ready response can be taken once")


def _write(sink: http.OutgoingBody, body: bytes) -> None:
    with sink.write() as stream:
        try:
            for start in range(0, len(body), _WRITE_SIZE):
                stream.blocking_write_and_flush(body[start : start + _WRITE_SIZE])
        except Err:
            return  # The response says why.
    http.OutgoingBody.finish(sink, None)


def _read(response: http.IncomingResponse) -> bytes:
    data = bytearray()
    with response.consume() as body, body.stream() as stream:
        try:
            while True:
                data += stream.blocking_read(_READ_SIZE)
        except Err as error:
            if not isinstance(error.value, streams.StreamError_Closed):
                raise
    return bytes(data)
