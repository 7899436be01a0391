"""An OpenAPI description's tools on FastMCP: `api_server.py DESCRIPTION BASE_URL`."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP  # type: ignore[import-not-found]  # It has an environment of its own.

description = json.loads(Path(sys.argv[1]).read_bytes())
client = httpx2.AsyncClient(base_url=sys.argv[2])
FastMCP.from_openapi(description, client).run(show_banner=False, log_level="WARNING")
