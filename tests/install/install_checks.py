"""What the tests of installing share."""

import hashlib
import os
import pty
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from support import BELLJAR, DEADLINE, Folder, belljar, environment
from support.wat import constant

Outcome = subprocess.CompletedProcess[str]

ONE, TWO = constant(1), constant(2)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def succeeded(outcome: Outcome) -> str:
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


def contents(folder: Folder | Path) -> dict[str, bytes]:
    """Every file below the folder, hidden ones included."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def manifest(folder: Folder, stem: str) -> dict[str, Any]:
    return tomllib.loads((folder / f"{stem}.toml").read_text())


def add(folder: Folder, source: str | Path, *flags: str | Path, **options: Any) -> Outcome:
    return belljar("add", source, "--dir", folder.path, *flags, **options)


def refusal(folder: Folder, source: str | Path, *flags: str | Path, **options: Any) -> str:
    """The error of an `add` that must fail and leave the folder as it was."""
    before = contents(folder)
    outcome = add(folder, source, *flags, **options)
    assert (outcome.returncode, outcome.stdout) == (1, ""), outcome.stderr
    assert contents(folder) == before
    return outcome.stderr


def at_a_terminal(*arguments: str | Path, typed: str = "", **env: str) -> tuple[int, str]:
    """The exit code, and all that a person would have seen."""
    ours, theirs = pty.openpty()
    variables = {key: value for key, value in environment().items() if key != "NO_COLOR"}
    variables |= {"TERM": "xterm"} | env
    streams: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen([BELLJAR, *arguments], env=variables, **streams) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        screen = b""
        # Linux reports a closed terminal as an error, and macOS as the end of input.
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
        os.close(ours)
        return process.wait(DEADLINE), screen.decode()
