"""`belljar serve --http`, on a port that the system picks."""

import os
import re
from typing import Any

from support.paths import BELLJAR
from support.process import Env, Process, eventually


class HttpHost(Process):
    """`base` is the origin, for `/healthz` and the like; `url` is the MCP endpoint."""

    def __init__(
        self, folder: os.PathLike[str], *flags: str, env: Env = None, **options: Any
    ) -> None:
        command = [BELLJAR, "serve", os.fspath(folder), "--http", "127.0.0.1:0", *flags]
        super().__init__(command, env, **options)
        self.base = eventually(self.announced)
        self.url = f"{self.base}/mcp"

    def announced(self) -> str | None:
        assert self.process.poll() is None, f"exit code {self.wait()}: {self.stderr}"
        found = re.search(r"(https?://127\.0\.0\.1:\d+)/mcp", self.stderr)
        return found[1] if found else None
