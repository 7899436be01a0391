"""Calls one Belljar tool, so that the tool's spans land in this program's trace."""

import argparse
import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, TextContent
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


async def call(folder: str, tool: str, arguments: dict[str, Any]) -> CallToolResult:
    # The MCP client strips a server's environment, so the host's settings are passed on.
    passed = {
        key: value for key, value in os.environ.items() if key.startswith(("OTEL_", "BELLJAR_"))
    }
    host = StdioServerParameters(command="belljar", args=["serve", folder], env=passed)
    async with Client(host) as client:
        # The client opens a span under the current one, and sends its context in `_meta`.
        return await client.call_tool(tool, arguments)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the tool folder")
    parser.add_argument("tool", help="the tool's name")
    parser.add_argument("arguments", type=json.loads, help="a JSON object")
    options = parser.parse_args()
    if "OTEL_EXPORTER_OTLP_ENDPOINT" not in os.environ:
        parser.error("set OTEL_EXPORTER_OTLP_ENDPOINT to your collector's OTLP/HTTP address")

    provider = TracerProvider(resource=Resource.create({"service.name": "python-agent"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)

    with trace.get_tracer(__name__).start_as_current_span("invoke_agent python-agent") as run:
        result = asyncio.run(call(options.folder, options.tool, options.arguments))

    for block in result.content:
        if isinstance(block, TextContent):
            print(block.text)
    print(f"trace {trace.format_trace_id(run.get_span_context().trace_id)}", file=sys.stderr)
    return 1 if result.is_error else 0


if __name__ == "__main__":
    sys.exit(main())
