"""Running programs in a known environment, and waiting for what they do."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self, TypeVar

from support.paths import BELLJAR, CACHE

T = TypeVar("T")
Env = Mapping[str, str | Path] | None

# Seconds. Only a failing test waits this long, so it allows for a very busy machine.
DEADLINE = 120

# Never the user's own state folder, and gone when the tests end.
_state = tempfile.TemporaryDirectory(prefix="belljar-state-", ignore_cleanup_errors=True)
STATE = os.environ["BELLJAR_STATE_DIR"] = _state.name


def environment(extra: Env = None) -> dict[str, str]:
    """This process's environment without anything that configures Belljar, plus `extra`."""
    ours = ("OTEL_", "BELLJAR_", "SRE_COPILOT_", "ANTHROPIC_", "OPENAI_", "CLICOLOR")
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(ours) and not name.upper().endswith("_PROXY")
    }
    added = {name: str(value) for name, value in (extra or {}).items()}
    return kept | {"BELLJAR_CACHE_DIR": str(CACHE), "BELLJAR_STATE_DIR": STATE} | added


def run(
    *command: str | Path, env: Env = None, input: str = "", **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end. The caller checks `returncode`."""
    options.setdefault("timeout", DEADLINE)
    return subprocess.run(
        command, env=environment(env), input=input, capture_output=True, text=True, **options
    )


def belljar(*arguments: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs the command line to its end; takes the options of `run`."""
    return run(BELLJAR, *arguments, **options)


def eventually(probe: Callable[[], T | None], seconds: float = DEADLINE / 2) -> T:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"still {found!r} after {seconds} s"
        time.sleep(0.02)
    return found


class Process:
    """A running program whose stderr is collected. Leaving its `with` block kills it."""

    def __init__(self, command: Sequence[str | Path], env: Env = None, **options: Any) -> None:
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(command, env=environment(env), **(pipes | options))
        self.readers: list[threading.Thread] = []
        self.notices: list[bytes] = []
        self.read_lines(self.process.stderr, self.notices.append)

    def read_lines(self, stream: IO[bytes] | None, take: Callable[[bytes], None]) -> None:
        def read(lines: IO[bytes]) -> None:
            with lines:
                for line in lines:
                    take(line)

        if stream:
            self.readers.append(threading.Thread(target=read, args=[stream], daemon=True))
            self.readers[-1].start()

    @property
    def stderr(self) -> str:
        return b"".join(self.notices).decode(errors="replace")

    def says(self, *words: str) -> str:
        """Waits for stderr to hold all of `words`, and returns it."""
        eventually(lambda: all(word in self.stderr for word in words))
        return self.stderr

    def wait(self, seconds: float = DEADLINE) -> int:
        """Waits for the exit code, and for the last of the output."""
        code = self.process.wait(seconds)
        for reader in self.readers:
            reader.join(seconds)
        return code

    def terminate(self) -> int:
        self.process.terminate()
        return self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.wait()
        # pytest shows this only for a test that failed.
        print(self.stderr[-10_000:])
