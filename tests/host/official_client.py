"""Lists and calls through the official client, in the era that `sys.argv` names.

A process of its own, because the client traces through the global provider.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


async def main(mode: str, belljar: str, folder: str) -> None:
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    host = StdioServerParameters(command=belljar, args=["serve", folder], env=dict(os.environ))
    async with Client(host, mode=mode) as client:
        seen = {
            "era": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "count": (await client.call_tool("unruly_count", {})).structured_content,
            "failed": (await client.call_tool("unruly_fail", {"message": "no"})).is_error,
        }
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
