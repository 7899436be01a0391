"""Each @tool function is a tool. Its docstring is what the model reads."""

import json
import os
from dataclasses import dataclass
from typing import Annotated

import web
from belljar import ToolError, span, tool


@tool(read_only=True)
def greet(name: Annotated[str, "Who to greet."]) -> str:
    """Greets someone by name."""
    with span("compose greeting", {"name.length": len(name)}):
        return f"Hello, {name}!"


@dataclass
class Account:
    login: str


@tool(read_only=True)
def whoami() -> Account:
    """Says which GitHub account the host's token belongs to."""
    # Read here, not at the top of the file, which runs during the build.
    api = os.environ.get("API_URL", "https://api.github.com")
    response = web.request("GET", f"{api}/user", {"user-agent": "{{name}}"})
    if response.status == 401:
        raise ToolError("BadToken", "GitHub refused the token: set GITHUB_TOKEN")
    if response.status != 200:
        raise ToolError("UpstreamError", f"GitHub answered with status {response.status}")
    return Account(json.loads(response.body)["login"])
