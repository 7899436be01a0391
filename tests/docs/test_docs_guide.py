"""The guide's commands, in its order, lead where it says."""

import json
import re
import shlex
from pathlib import Path

from docs_pages import FENCED, blocks
from support import BELLJAR, ROOT, Process, Reply, Upstream, belljar, eventually

GUIDE = ROOT / "docs/guide.md"
TOKEN = "0123456789abcdef-ops"
NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
API = {
    "openapi": "3.0.3",
    "info": {"title": "Ops", "version": "1"},
    "paths": {
        path: {method: {"operationId": name, "parameters": [NAME], "responses": {}}}
        for method, path, name in [
            ("get", "/services/{name}", "getService"),
            ("post", "/services/{name}/restart", "restartService"),
        ]
    },
}


def shown(heading: str, language: str) -> str:
    """The code under one heading."""
    section = GUIDE.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return "".join(code for kind, code in FENCED.findall(section) if kind == language)


def steps(heading: str, api: Upstream) -> list[list[str]]:
    """The arguments of each `belljar` command under one heading, aimed at `api`."""
    script = shown(heading, "sh").replace("\\\n", " ").replace("https://ops.example.com", api.url)
    lines = [shlex.split(line, comments=True) for line in script.splitlines()]
    return [words[1:] for words in lines if words[0] == "belljar"]


def test_an_api_is_added_a_write_approved_and_a_failure_replayed(
    upstream: Upstream, tmp_path: Path
) -> None:
    (tmp_path / "openapi.json").write_text(json.dumps(API))
    upstream.routes["/v1/services/checkout"] = Reply("healthy")
    upstream.routes["/v1/services/search"] = Reply("the index is down", 503)
    env = {"OPS_TOKEN": TOKEN, "BELLJAR_STATE_DIR": tmp_path / "state"}

    def output(*arguments: str, code: int = 0) -> str:
        done = belljar(*arguments, cwd=tmp_path, env=env)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def sent() -> list[str]:
        return [f"{request.method} {request.path}" for request in upstream.requests]

    add, listing, read, write, waiting, approve = steps(
        "Give an agent an API, with approvals", upstream
    )
    output(*add)
    assert TOKEN not in (tmp_path / "tools/ops.toml").read_text()
    assert "ops_restart_service" in output(*listing)
    assert "healthy" in output(*read)

    with Process([BELLJAR, *write], env=env, cwd=tmp_path) as call:
        held = eventually(lambda: re.search(r"(?m)^(\w+) +ops_restart_service", output(*waiting)))
        assert sent() == ["GET /v1/services/checkout"]
        output(*approve[:-1], held[1])
        assert call.wait() == 0
    assert sent() == ["GET /v1/services/checkout", "POST /v1/services/checkout/restart"]
    assert {it.headers["Authorization"] for it in upstream.requests} == {f"Bearer {TOKEN}"}

    fail, find, trace, show, replay = steps("Find and replay a failure", upstream)
    (tmp_path / "tools/belljar.toml").write_text(shown("Find and replay a failure", "toml"))
    output(*fail, code=1)
    [failure] = re.findall(r"(?m)^([0-9a-f]{6})\w+ .*\(recorded\)", output(*find))
    assert "503" in output(*trace[:-1], failure)
    assert "the index is down" in output(*show[:-1], failure)

    upstream.routes["/v1/services/search"] = Reply("recovered")
    assert "the index is down" in output(*replay[:-1], failure)
    assert sent()[2:] == ["GET /v1/services/search"]


def test_the_npm_commands_are_those_that_the_npm_tests_run() -> None:
    assert blocks(GUIDE, "sh")[0] in blocks(ROOT / "README.md", "sh")
