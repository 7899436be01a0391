"""A running `belljar console`, and spans to send to it."""

import json
import time
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from typing import Any
from urllib.parse import parse_qs, urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from support import BELLJAR, DEADLINE, Folder, Process, eventually

PROTOBUF = {"Content-Type": "application/x-protobuf"}


def made(
    id: int,
    name: str,
    parent: int = 0,
    *,
    ago: float = 0,
    seconds: float = 0,
    attributes: dict[str, Any] | None = None,
    **fields: Any,
) -> dict[str, Any]:
    """A span that began `ago` seconds before now."""
    start = time.time_ns() - int(ago * 1e9)
    kinds = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}
    return fields | {
        "span_id": id.to_bytes(8),
        "parent_span_id": parent.to_bytes(8) if parent else b"",
        "name": name,
        "start_time_unix_nano": start,
        "end_time_unix_nano": start + int(seconds * 1e9),
        "attributes": [
            {"key": key, "value": {kinds[type(value)]: value}}
            for key, value in (attributes or {}).items()
        ],
    }


@dataclass
class Answer:
    status: int
    headers: Message
    text: str


class Console(Process):
    def __init__(self, folder: Folder) -> None:
        super().__init__([BELLJAR, "console", folder.path, "--port", "0", "--json"])
        printed: list[bytes] = []
        self.read_lines(self.process.stdout, printed.append)
        eventually(lambda: printed or self.process.poll() is not None)
        assert printed, self.stderr
        addresses = json.loads(printed[0])
        self.url, self.endpoint = addresses["url"], addresses["otlp_endpoint"]
        self.port = urlsplit(self.url).port
        [self.token] = parse_qs(urlsplit(self.url).query)["token"]
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def request(
        self, path: str, headers: dict[str, str] | None = None, body: str | bytes | None = None
    ) -> Answer:
        """A POST if there is a body."""
        headers = {"Content-Type": "application/json"} | (headers or {})
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def api(self, path: str) -> Any:
        answer = self.request(f"/api/{path}", self.bearer)
        assert answer.status == 200, answer.text
        return json.loads(answer.text)

    def export(self, signal: str, request: Any) -> None:
        answer = self.request(f"/v1/{signal}", PROTOBUF, request.SerializeToString())
        assert answer.status == 200, answer.text

    def send(self, trace: int, *spans: dict[str, Any]) -> str:
        """Exports spans that `made` gave, and returns their trace's id."""
        request = ExportTraceServiceRequest()
        spans_of_scope = request.resource_spans.add().scope_spans.add().spans
        for span in spans:
            spans_of_scope.add(trace_id=trace.to_bytes(16), **span)
        self.export("traces", request)
        return f"{trace:032x}"

    def sender(self, service: str) -> TracerProvider:
        """The official SDK, exporting here. Its `shutdown` flushes."""
        provider = TracerProvider(resource=Resource({"service.name": service}))
        exporter = OTLPSpanExporter(f"{self.endpoint}/v1/traces", timeout=DEADLINE)
        provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=10_000))
        return provider
