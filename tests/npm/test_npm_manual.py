"""The three commands with which the manual begins."""

import re
import shlex
from pathlib import Path

from corpus import PINNED
from support import ROOT, belljar

SLOW = 600


def first_commands(page: str) -> list[str]:
    [block] = re.findall(r"(?s)```sh\n(belljar add npm:.*?)```", (ROOT / page).read_text())
    return block.splitlines()


def test_both_pages_show_the_same() -> None:
    assert first_commands("docs/npm.md") == first_commands("README.md")


def test_they_lead_from_an_empty_folder_to_a_result(tmp_path: Path) -> None:
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/on-call.md").touch()
    (tmp_path / "empty").mkdir()

    for command in first_commands("README.md"):
        _, *arguments = shlex.split(command.replace("~", str(tmp_path)))
        done = belljar(*arguments, cwd=tmp_path / "empty", env=PINNED, timeout=SLOW)
        assert done.returncode == 0, done.stdout + done.stderr

    assert "[FILE] on-call.md" in done.stdout
