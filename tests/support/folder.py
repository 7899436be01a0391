"""A tool folder that a test fills."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from support.paths import component
from support.process import belljar
from support.protocol import Json


class Folder:
    """Usable wherever a path is. Files appear whole, so a running host never sees half of one."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path = path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def write(self, name: str, content: str | bytes) -> Path:
        draft = self.path / ".draft"
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        # So that the rename shows in the file's times, however soon it follows.
        os.utime(draft, ns=(time.time_ns(),) * 2)
        return draft.replace(self.path / name)

    def add(self, name: str, manifest: str | None = None, stem: str | None = None) -> Path:
        """Drops in the built component `name` as `stem`.wasm, after its manifest."""
        stem = stem or name
        if manifest is not None:
            self.write(f"{stem}.toml", manifest)
        return self.write(f"{stem}.wasm", component(name).read_bytes())

    def settings(self, toml: str) -> Path:
        return self.write("belljar.toml", toml)

    def listing(self, **options: Any) -> dict[str, Json]:
        """The components of `belljar list --json`, by file name."""
        listed = belljar("list", self.path, "--json", **options)
        assert listed.stdout, listed.stderr
        return {Path(each["file"]).name: each for each in json.loads(listed.stdout)["components"]}

    def call(
        self, tool: str, arguments: Json | None = None, *flags: str, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs `belljar call`."""
        given = json.dumps(arguments or {})
        return belljar("call", tool, given, "--dir", self.path, *flags, **options)
