"""Every manifest and settings file in the manual loads."""

import json
import re
import tomllib
from hashlib import sha256
from pathlib import Path

import pytest
from docs_pages import PAGES, blocks
from jsonschema import Draft202012Validator
from support import ROOT, Folder, Receiver, belljar
from support.wat import runner

MANIFEST = Draft202012Validator(json.loads((ROOT / "docs/manifest.schema.json").read_text()))
SECRET = "0123456789abcdef" * 4
EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{position}")
    for page in PAGES
    for position, example in enumerate(blocks(page, "toml"), 1)
]
# The examples of each release's manual, frozen: what users copied from it must keep working.
EXAMPLES += [
    pytest.param(path.read_text(), id=f"{path.parent.name}-{path.stem}")
    for path in sorted((ROOT / "tests/released").glob("*/*.toml"))
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_it_loads(example: str, folder: Folder, tmp_path: Path, otlp: Receiver) -> None:
    keys = tomllib.loads(example)
    # Each differs, since two callers may not have one token.
    names = re.findall(r"\$\{(\w+)\}", example)
    variables = {name: sha256(name.encode()).hexdigest() for name in names}
    (tmp_path / "secret").write_text(SECRET)
    example = re.sub(r"\$\{file:.*?\}", "${file:../secret}", example)
    for mount in keys.get("mount", []):
        (folder / mount["host"]).mkdir()
    if "openapi" in keys or "mcp" in keys:
        # Its other file comes from the address that it names, so only the manifest can be checked.
        MANIFEST.validate(keys)
        return
    functions = tuple(name.replace("_", "-") for name in keys.get("tools", ["run"]))
    folder.write("weather.wasm", runner("i32.const 0", functions=functions))
    folder.write("weather.toml" if MANIFEST.is_valid(keys) else "belljar.toml", example)

    listed = belljar("list", folder.path, "--json", env=otlp.env | variables)

    if "mcp" in keys:
        # With its pinned list, loading would call the example's host.
        assert json.loads(listed.stdout)["components"][0]["error"].endswith(".mcp.json is missing")
        return
    assert listed.returncode == 0, listed.stdout + listed.stderr
    assert [it["state"] for it in json.loads(listed.stdout)["components"]] == ["serving"]
