"""Each @tool function is a tool. Its docstring is what the model reads."""

import json
import os

import belljar
import web
from belljar import ToolError, span, tool

# componentize-py looks for this name here.
Tools = belljar.Tools


@tool(name={"type": "string", "description": "Who to greet."})
def greet(name: str) -> str:
    """Greets someone by name."""
    with span("compose greeting", {"name.length": len(name)}):
        return f"Hello, {name}!"


@tool()
def whoami() -> dict[str, object]:
    """Says which GitHub account the host's token belongs to."""
    # Read here, not at the top of the file, which runs during the build.
    api = os.environ.get("API_URL", "https://api.github.com")
    response = web.request("GET", f"{api}/user", {"user-agent": "{{name}}"})
    if response.status == 401:
        raise ToolError("BadToken", "GitHub refused the token: set GITHUB_TOKEN")
    if response.status != 200:
        raise ToolError("UpstreamError", f"GitHub answered with status {response.status}")
    return {"login": json.loads(response.body)["login"]}
