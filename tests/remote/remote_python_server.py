"""A server on the official Python SDK. With `legacy` it refuses 2026-07-28, as older ones do."""

import os
import socket
import sys
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import Completion
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from pydantic import BaseModel, Field
from starlette.responses import PlainTextResponse

server = MCPServer("python")


class Choice(BaseModel):
    colour: str


def ask_colour() -> Elicit[Choice]:
    return Elicit("Which colour?", Choice)


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region


@server.tool()
async def steps(ctx: Context) -> str:
    for done in (1, 2):
        await ctx.report_progress(done, 2, f"step {done}")
    return "done"


@server.tool()
def choose(choice: Annotated[Choice, Resolve(ask_colour)]) -> str:
    return choice.colour


@server.tool()
async def wait() -> str:
    print("waiting", file=sys.stderr, flush=True)
    try:
        await anyio.sleep_forever()
    finally:
        print("cancelled", file=sys.stderr, flush=True)


@server.prompt()
def greet(name: str) -> str:
    return f"Hello, {name}"


@server.resource("note://first")
def first() -> str:
    return "the first note"


@server.resource("note://by/{author}")
def by(author: str) -> str:
    return f"a note by {author}"


@server.completion()
async def complete(ref, argument, context):
    return Completion(values=[argument.value + "da"])


modern = server.streamable_http_app()


async def legacy(scope, receive, send):
    refuses = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", [])
    app = PlainTextResponse("Unsupported protocol version", 400) if refuses else modern
    await app(scope, receive, send)


if "OTEL_EXPORTER_OTLP_ENDPOINT" in os.environ:
    provider = TracerProvider(resource=Resource({"service.name": "python-server"}))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
listener = socket.create_server(("127.0.0.1", 0))
print(f"port {listener.getsockname()[1]}.", file=sys.stderr, flush=True)
app = legacy if sys.argv[1] == "legacy" else modern
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
