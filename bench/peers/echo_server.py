"""The benchmark's echo tool on the official Python SDK."""

import argparse

from mcp.server.mcpserver import MCPServer


async def echo(text: str) -> str:
    """Answers with its text."""
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="+", help="the names to serve it under")
    parser.add_argument("--http", action="store_true", help="serve on a free loopback port")
    options = parser.parse_args()

    server = MCPServer("echo", log_level="WARNING")
    for name in options.tools:
        server.add_tool(echo, name=name, structured_output=False)
    if options.http:
        server.run("streamable-http", host="127.0.0.1", port=0, json_response=True)
    else:
        server.run()


if __name__ == "__main__":
    main()
