"""The manual's pages, and the code that they show."""

import re
import shlex
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from pathlib import Path

from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")


def blocks(page: Path, *languages: str) -> list[str]:
    return [code for language, code in FENCED.findall(page.read_text()) if language in languages]


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


@dataclass(frozen=True)
class Command:
    page: Path
    words: tuple[str, ...]
    """The program's name and its arguments, with no variables or redirections."""
    whole: bool
    """Whether it is in a code block, and not just mentioned in a sentence."""

    def __str__(self) -> str:
        return f"{self.page.name}: {shlex.join(self.words)}"


def commands(*programs: str) -> list[Command]:
    """Each use of one of `programs`, on any page."""
    found = []
    for page in PAGES:
        script = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ")
        typed = re.findall(r"(?m)^\$ (.*)", "".join(blocks(page, "console")))
        shown = [part for line in script.splitlines() + typed for part in line.split(" && ")]
        mentioned = re.findall(r"`([^`]+)`", prose(page))
        for line in shown + mentioned:
            if any(f"{program} " in line for program in programs):
                found.append(Command(page, words_of(line), line in shown))
    return [command for command in dict.fromkeys(found) if command.words[0] in programs]


def words_of(line: str) -> tuple[str, ...]:
    words = dropwhile(lambda word: re.match(r"[A-Z_]+=", word), shlex.split(line, comments=True))
    program, *arguments = [*takewhile(lambda word: word not in (">", ">>", "|", "&"), words)] or [
        ""
    ]
    return Path(program).name, *arguments
