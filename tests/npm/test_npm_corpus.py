"""Published servers, unedited, against themselves under Node. `make corpus` runs them all."""

import json
import os
import sys
from pathlib import Path

import pytest
from corpus import PINNED, SERVERS, Server, Trial
from support import Folder, Json, Session, Upstream, belljar, run

HERE = Path(__file__).parent
CHOSEN = [name for name, server in SERVERS.items() if server.ci or os.environ.get("WHOLE_CORPUS")]
SLOW = 600


def under_node(server: Server, home: Path) -> Json:
    quietly = ["--ignore-scripts", "--no-audit", "--no-fund"]
    installed = run(
        "npm", "install", "--prefix", home, *quietly, server.package, env=PINNED, timeout=SLOW
    )
    assert installed.returncode == 0, installed.stderr
    package = home / "node_modules" / server.package.rpartition("@")[0]
    bins = json.loads((package / "package.json").read_text())["bin"]
    program = bins if isinstance(bins, str) else bins[server.bin or next(iter(bins))]
    node = ["node", "--require", HERE / "empty-addons.cjs", package / program]
    observer = [sys.executable, HERE / "corpus_node.py", server.name, home / "data"]
    cut_off = ["unshare", "--map-root-user", "--net"]
    observed = run(*cut_off, *observer, *node, env={"PYTHONPATH": HERE.parent})
    assert observed.returncode == 0, observed.stderr
    return json.loads(observed.stdout)


def in_the_sandbox(server: Server, folder: Folder, mock: Upstream, data: Path) -> Json:
    trial = Trial(server, mock, data)
    variables = "\n".join(f"{name} = {json.dumps(value)}" for name, value in trial.env.items())
    limits = f'limits.memory = "{server.memory}"' if server.memory else ""
    folder.write(
        "it.toml",
        f"""
        mount = [{{ host = "{data}", guest = "{data}", write = true }}]
        http = [{{ allow = "{mock.url}/", methods = ["GET", "POST", "PUT", "PATCH", "DELETE"] }}]
        {limits}
        [env]
        {variables}
        """,
    )
    flags = ["--name", "it", "--dir", folder.path, *(["--bin", server.bin] if server.bin else [])]
    added = belljar(
        "add", f"npm:{server.package}", *flags, "--", *trial.args, env=PINNED, timeout=SLOW
    )
    assert added.returncode == 0, added.stderr
    with Session(folder) as session:
        tools = [
            tool | {"name": name.removeprefix("it_")} for name, tool in session.tools().items()
        ]
        return trial.observe(tools, lambda tool, arguments: session.call(f"it_{tool}", arguments))


def with_items(schema: Json) -> Json:
    kind = schema.get("type")
    is_array = "array" in kind if isinstance(kind, list) else kind == "array"
    return {"items": {}} | schema if is_array else schema


def as_served(tool: Json) -> Json:
    """A server's tool, as the host lists it: with its mounts, and schemas that clients take."""
    mounts = "Its files are under {data} (read-write)."
    changed = {"description": f"{tool['description'] or ''}\n\n{mounts}".lstrip()}
    for part in ["inputSchema", "outputSchema"]:
        if schema := json.loads(json.dumps(tool[part]), object_hook=with_items):
            changed[part] = {"type": "object", "properties": {}} | schema
    # The grants allow writes, so nothing enforces this claim.
    if (hints := tool["annotations"]) and hints.get("readOnlyHint"):
        changed["annotations"] = {name: hints[name] for name in hints.keys() - {"readOnlyHint"}}
    return tool | changed


@pytest.mark.parametrize("name", CHOSEN)
def test_a_server_does_what_it_does_under_node(
    name: str, folder: Folder, upstream: Upstream, tmp_path: Path
) -> None:
    expected = under_node(SERVERS[name], tmp_path / "node")
    observed = in_the_sandbox(SERVERS[name], folder, upstream, tmp_path / "data")
    assert expected["tools"]
    assert observed["tools"] == {name: as_served(it) for name, it in expected["tools"].items()}
    assert observed["calls"] == expected["calls"]
    # Otherwise two servers that both fail would agree.
    assert not expected["calls"] or not all(call["failed"] for call in expected["calls"])
