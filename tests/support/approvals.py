"""The operator's side of approvals."""

import json
import os
from typing import Any

from support.process import belljar, eventually
from support.protocol import Json

ASKS = {"elicitation": {"form": {}}}
ACCEPT, DECLINE = {"action": "accept", "content": {}}, {"action": "decline"}


def pending(folder: os.PathLike[str]) -> list[Json]:
    listed = belljar("approvals", "--dir", os.fspath(folder), "--json")
    assert listed.returncode == 0, listed.stderr
    return json.loads(listed.stdout)


def held(folder: os.PathLike[str]) -> Json:
    """Waits for the one write that the folder's hosts hold."""
    [write] = eventually(lambda: pending(folder))
    return write


def decide(id: str, verb: str, *flags: str, **options: Any) -> None:
    decided = belljar(verb, id, *flags, **options)
    assert decided.returncode == 0, decided.stderr
