"""An OTLP/HTTP receiver that decodes with the official protobuf definitions, not with ours."""

import gzip
import ssl
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

Record = dict[str, Any]


def plain(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return attributes(value.kvlist_value.values)
        case field:
            return getattr(value, field)


def attributes(pairs: Iterable[KeyValue]) -> Record:
    return {pair.key: plain(pair.value) for pair in pairs}


def origin(resource: Resource) -> Record:
    described = attributes(resource.attributes)
    return {"service": described.get("service.name"), "resource": described}


class Receiver(ThreadingHTTPServer):
    """Everything posted to `url` so far. Ids are hex; a missing one is the empty string."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.bodies: dict[str, list[bytes]] = {"/v1/traces": [], "/v1/logs": [], "/v1/metrics": []}
        self.headers: list[Message] = []
        self.refusals: list[int] = []
        """Statuses that answer the next requests, whose bodies are then not kept."""
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url}

    def exported(self) -> bytes:
        """Every byte received, uncompressed."""
        return b"".join(body for bodies in self.bodies.values() for body in bodies)

    def spans(self) -> list[Record]:
        """`kind` is SERVER, CLIENT, INTERNAL and so on; `status` is UNSET, OK or ERROR."""
        return [
            origin(group.resource)
            | {
                "name": span.name,
                "trace_id": span.trace_id.hex(),
                "span_id": span.span_id.hex(),
                "parent_span_id": span.parent_span_id.hex(),
                "kind": Span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
                "status": Status.StatusCode.Name(span.status.code).removeprefix("STATUS_CODE_"),
                "status_message": span.status.message,
                "trace_state": span.trace_state,
                "start": span.start_time_unix_nano,
                "end": span.end_time_unix_nano,
                "attributes": attributes(span.attributes),
                "events": [
                    {"name": event.name, "attributes": attributes(event.attributes)}
                    for event in span.events
                ],
                "links": [
                    {"trace_id": link.trace_id.hex(), "span_id": link.span_id.hex()}
                    for link in span.links
                ],
            }
            for body in self.bodies["/v1/traces"]
            for group in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    def logs(self) -> list[Record]:
        return [
            origin(group.resource)
            | {
                "body": plain(log.body),
                "event_name": log.event_name,
                "severity_number": log.severity_number,
                "severity_text": log.severity_text,
                "trace_id": log.trace_id.hex(),
                "span_id": log.span_id.hex(),
                "attributes": attributes(log.attributes),
            }
            for body in self.bodies["/v1/logs"]
            for group in ExportLogsServiceRequest.FromString(body).resource_logs
            for scope in group.scope_logs
            for log in scope.log_records
        ]

    def metrics(self) -> list[Record]:
        """One record per data point, oldest first. `type` is sum, gauge or histogram.

        `data` is the metric's message, and `point` the data point's.
        """
        return [
            origin(group.resource)
            | {
                "name": metric.name,
                "unit": metric.unit,
                "type": kind,
                "data": getattr(metric, kind),
                "point": point,
                "attributes": attributes(point.attributes),
            }
            for body in self.bodies["/v1/metrics"]
            for group in ExportMetricsServiceRequest.FromString(body).resource_metrics
            for scope in group.scope_metrics
            for metric in scope.metrics
            if (kind := metric.WhichOneof("data"))
            for point in getattr(metric, kind).data_points
        ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Receiver

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            return  # The sender was killed.
        if self.path not in self.server.bodies:
            self.send_error(404)
            return
        if self.server.refusals:
            self.send_error(self.server.refusals.pop(0))
            return
        self.server.headers.append(self.headers)
        gzipped = self.headers["Content-Encoding"] == "gzip"
        self.server.bodies[self.path].append(gzip.decompress(body) if gzipped else body)
        self.send_response(200)
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps a line per request out of test reports."""


@contextmanager
def receiving(tls: ssl.SSLContext | None = None) -> Iterator[Receiver]:
    with Receiver(tls) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.05], daemon=True).start()
        yield receiver
        receiver.shutdown()
