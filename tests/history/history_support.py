"""Reading a history as a user does, and as someone with the files does."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from support import Json, belljar


class State:
    """A state folder of one test's own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.env = {"BELLJAR_STATE_DIR": str(path)}

    def run(self, *arguments: Any):
        return belljar(*arguments, env=self.env)

    def calls(self, *flags: Any) -> list[Json]:
        listed = self.run("calls", "--json", *flags)
        assert listed.returncode == 0, listed.stderr
        return json.loads(listed.stdout)

    def trace(self, id: str) -> str:
        drawn = self.run("trace", id)
        assert drawn.returncode == 0, drawn.stderr
        return drawn.stdout

    def files(self) -> list[Path]:
        return [file for file in self.path.glob("history/**/*") if file.is_file()]

    def database(self) -> Path:
        [file] = self.path.glob("history/*/calls.sqlite")
        return file

    def sql(self, statement: str) -> list[Any]:
        """Closing the connection folds the write-ahead log into the file."""
        with closing(sqlite3.connect(self.database(), isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    def everything(self) -> bytes:
        """Every byte of every file, and every batch unpacked."""
        raw = [file.read_bytes() for file in self.files()]
        return b"".join(raw + [unpack(body) for (body,) in self.sql("SELECT body FROM batches")])


def unpack(body: bytes) -> bytes:
    """An LZ4 block, after its length."""
    source, plain = iter(body[4:]), bytearray()

    def length(count: int) -> int:
        more = count == 15
        while more:
            count += (byte := next(source))
            more = byte == 255
        return count

    for token in source:
        plain.extend([next(source) for _ in range(length(token >> 4))])
        if (low := next(source, None)) is not None:
            distance = low | next(source) << 8
            for _ in range(length(token & 15) + 4):
                plain.append(plain[-distance])
    assert len(plain) == int.from_bytes(body[:4], "little")
    return bytes(plain)
