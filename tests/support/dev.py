"""A running `belljar dev`, and a project that builds in no time."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from support.paths import BELLJAR
from support.process import DEADLINE, Env, Process, eventually
from support.protocol import Json
from support.wat import constant

# As in every Python project so far, `make` goes by the times of the sources.
MAKEFILE = """counter.wasm: code.bin steps.sh
\tcp code.bin draft.wasm
\tsh steps.sh
\tcp draft.wasm $@
"""


def quick_project(path: Path) -> Path:
    """Its component is `code.bin`, whose `counter_run` answers 1. Each build runs `steps.sh`."""
    path.mkdir()
    (path / "Makefile").write_text(MAKEFILE)
    (path / "code.bin").write_bytes(constant(1))
    (path / "steps.sh").write_text("")
    return path


class Dev(Process):
    def __init__(self, *arguments: str | Path, cwd: Path, env: Env = None) -> None:
        super().__init__([BELLJAR, "dev", *arguments, "--port", "0", "--json"], env, cwd=cwd)
        self.printed: list[Json] = []
        self.read_lines(self.process.stdout, lambda line: self.printed.append(json.loads(line)))
        eventually(lambda: self.printed or self.process.poll() is not None)
        assert self.printed, self.stderr
        self.url, self.endpoint = self.printed[0]["url"], self.printed[0]["otlp_endpoint"]
        self.seen = 0

    def next_build(self, seconds: float = DEADLINE) -> Json:
        """Waits for the end of the first build that has not been given yet."""
        self.seen += 2
        eventually(lambda: len(self.printed) > self.seen, seconds)
        return self.printed[self.seen - 1] | self.printed[self.seen]

    def call(self, tool: str, arguments: Json | None = None) -> str:
        """What the console's host answers, as JSON text."""
        url = urlsplit(self.url)
        bearer = {"Authorization": f"Bearer {url.query.removeprefix('token=')}"}
        headers = bearer | {"Content-Type": "application/json"}
        with closing(HTTPConnection(url.netloc, timeout=DEADLINE)) as connection:
            connection.request("POST", f"/api/tools/{tool}", json.dumps(arguments or {}), headers)
            return connection.getresponse().read().decode()

    def __exit__(self, *failure: object) -> None:
        self.terminate()
        super().__exit__(*failure)
