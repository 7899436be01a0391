"""MCP servers on the official Python SDK, with OpenTelemetry switched on.

agent_peer.py stdio | http   serves the tools below
agent_peer.py legacy         the same over stdio, with no `server/discover`
agent_peer.py time           runs the `mcp-server-time` package, unchanged
"""

import json
import os
import runpy
import socket
import sys
from typing import Annotated, Literal

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, Image, Resolve
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from pydantic import BaseModel, Field

server = MCPServer("peer", log_level="ERROR")
meeting = []


@server.tool()
def echo(text: str, times: int = 1) -> str:
    """Returns the text."""
    return text * times


@server.tool(name="env.read")
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG", format="png")


@server.tool()
async def meet(name: str) -> str:
    """Returns only once a second call has begun."""
    meeting.append(name)
    while len(meeting) % 2:
        await anyio.sleep(0.01)
    return name


@server.tool()
async def hang() -> str:
    print(f"hanging in process {os.getpid()}\x1b[2J", file=sys.stderr, flush=True)
    await anyio.sleep_forever()


@server.tool()
def pid() -> str:
    return str(os.getpid())


class Plan(BaseModel):
    pods: int = Field(le=10)
    zone: Literal["east", "west"]
    drain: bool = True


def plan() -> Elicit[Plan]:
    return Elicit("How many?\x1b[2J", Plan)


@server.tool()
def survey(given: Annotated[ElicitationResult[Plan], Resolve(plan)]) -> str:
    if given.action != "accept":
        return given.action
    return f"{given.data.pods} {given.data.zone} {given.data.drain}"


@server.tool()
def can_ask(context: Context) -> str:
    return str(context.client_capabilities.elicitation is not None)


@server.tool()
async def held(seconds: float, context: Context) -> str:
    """Says what Belljar does of a write that waits for an operator."""
    for progress in range(2):
        await context.report_progress(progress, message="Waiting for approval a1")
        await anyio.sleep(seconds / 2)
    return "approved"


@server.tool()
def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    mode = sys.argv.pop()
    if "OTEL_EXPORTER_OTLP_ENDPOINT" in os.environ:
        provider = TracerProvider(resource=Resource({"service.name": f"python-{mode}"}))
        provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    if mode == "time":
        runpy.run_module("mcp_server_time", run_name="__main__")
    elif mode == "http":
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        print(f"listening on http://127.0.0.1:{port}/mcp", file=sys.stderr, flush=True)
        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        uvicorn.Server(config).run([listener])
    else:
        if mode == "legacy":
            probe = json.loads(os.read(0, 65536))
            unknown = {"code": -32601, "message": "Method not found"}
            print(json.dumps({"jsonrpc": "2.0", "id": probe["id"], "error": unknown}), flush=True)
        server.run()
