"""A running `belljar console`, and spans to send to it."""

import json
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from typing import Any
from urllib.parse import parse_qs, urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from support import BELLJAR, DEADLINE, Folder, Process, eventually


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

    def sender(self, service: str) -> TracerProvider:
        """The official SDK, exporting here. Its `shutdown` flushes."""
        provider = TracerProvider(resource=Resource({"service.name": service}))
        exporter = OTLPSpanExporter(f"{self.endpoint}/v1/traces", timeout=DEADLINE)
        provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=10_000))
        return provider
