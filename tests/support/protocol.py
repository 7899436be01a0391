"""MCP's messages, in both eras."""

from typing import Any

Json = dict[str, Any]

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
ERAS = [MODERN, LEGACY]
CLIENT = {"name": "belljar-tests", "version": "1"}


def modern_meta(capabilities: Json | None = None) -> Json:
    """What every request's `_meta` carries in the era without a handshake."""
    return {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": capabilities or {},
        "io.modelcontextprotocol/clientInfo": CLIENT,
    }


def text(result: Json) -> str:
    """A tool result's text blocks, joined."""
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


def error_type(result: Json) -> str | None:
    """Why a tool call failed, or `None` if it did not."""
    return result["_meta"]["belljar/errorType"] if result.get("isError") else None
