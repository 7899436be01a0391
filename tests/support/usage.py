"""What a running program takes of the machine."""

import re
from pathlib import Path

from support.process import Process

MIB = 1 << 20


def status(program: Process, field: str) -> int:
    found = re.search(
        rf"^{field}:\s+(\d+)", Path(f"/proc/{program.process.pid}/status").read_text(), re.M
    )
    assert found
    return int(found[1])


def resident(program: Process) -> int:
    """Bytes."""
    return status(program, "VmRSS") << 10


def allocated(program: Process) -> int:
    """Resident bytes, without the program's own file."""
    return status(program, "RssAnon") << 10


def peak(program: Process) -> int:
    """Bytes."""
    return status(program, "VmHWM") << 10


def children(program: Process) -> list[int]:
    pids = []
    for task in Path(f"/proc/{program.process.pid}/task").iterdir():
        try:
            pids += map(int, (task / "children").read_text().split())
        except OSError:
            continue  # The thread has ended.
    return pids
