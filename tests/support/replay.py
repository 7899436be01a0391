"""Recording calls against an upstream that never repeats itself, and replaying them."""

import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from support.folder import Folder
from support.process import belljar
from support.protocol import Json, error_type
from support.stdio import Session
from support.upstream import Reply, Upstream

# For each kind of tool. Raise it for a soak.
ROUNDS = int(os.environ.get("REPLAY_ROUNDS", "3"))


def recorded_posts(upstream: Upstream, record: str = "all") -> str:
    """A manifest that records, and allows POST to an upstream whose `/roll` counts up."""
    numbers = itertools.count()
    upstream.routes["/roll"] = lambda _: Reply([b"answer ", str(next(numbers)).encode()])
    return f'record = "{record}"\n[[http]]\nallow = "{upstream.url}/"\nmethods = ["POST"]\n'


def calls_of(folder: Folder, *flags: str) -> list[Json]:
    listed = belljar("calls", "--dir", folder.path, "--json", *flags)
    assert listed.returncode == 0, listed.stderr
    return json.loads(listed.stdout)


def replay(folder: Folder, id: str, *flags: Any) -> Json:
    ran = belljar("replay", id, "--dir", folder.path, "--json", *flags)
    assert ran.stdout, ran.stderr
    report = json.loads(ran.stdout)
    assert ran.returncode == (0 if report["same"] else 1)
    return report


def assert_replays(
    folder: Folder, upstream: Upstream, tool: str, arguments: Json, rounds: int = ROUNDS
) -> None:
    """Each of several calls, no two alike, replays as it ran and sends nothing."""
    with Session(folder) as host:
        results = [host.call(tool, arguments) for _ in range(rounds)]
        host.close()
    assert {error_type(result) for result in results} == {None}, results[0]
    sent = len(upstream.requests)
    calls = calls_of(folder, "--limit", str(rounds))
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda call: replay(folder, call["id"]), calls))
    differences = [report["differences"] for report in reports]
    assert differences == [[]] * rounds, [it for it in differences if it]
    assert len({report["result"]["text"] for report in reports}) == rounds
    assert len(upstream.requests) == sent >= rounds
