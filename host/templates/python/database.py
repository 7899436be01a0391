"""Makes `sqlite3` work in a component, where it locks with a folder, and has no WAL and no /tmp."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import bundle

# Where a database's header says whether it has a write-ahead log.
_FORMAT, _WAL, _PLAIN = slice(18, 20), b"\2\2", b"\1\1"
_open = sqlite3.connect
_connections: WeakSet[sqlite3.Connection] = WeakSet()


class _Connection(sqlite3.Connection):
    """Unlike its base, it can be referred to weakly."""


def unlock(path: str | os.PathLike[str], older_than: float) -> None:
    """Removes the lock that a stopped call left on a database, once it is so many seconds old.

    That must be longer than any call can hold the lock: two writers would corrupt the database.
    """
    lock = Path(f"{os.fspath(path)}.lock")
    with suppress(FileNotFoundError, FileExistsError):
        seen = lock.stat().st_mtime_ns
        if time.time_ns() - seen < older_than * 1e9:
            return
        # Of the calls that saw this lock, one removes it. A second might remove the next lock.
        turn = Path(f"{lock}-{seen}")
        turn.mkdir()
        try:
            if lock.stat().st_mtime_ns == seen:
                lock.rmdir()
        finally:
            turn.rmdir()


def install() -> None:
    """Replaces `sqlite3.connect`."""
    for module in [sqlite3, sqlite3.dbapi2]:
        vars(module)["connect"] = _connect


def end_call() -> None:
    """Rolls back what a call left unfinished, since its lock would outlast it."""
    for connection in _connections:
        with suppress(sqlite3.Error):  # It may be closed.
            if connection.in_transaction:
                connection.execute("ROLLBACK")


def _connect(database: Any, *arguments: Any, **options: Any) -> sqlite3.Connection:
    if options.get("factory", sqlite3.Connection) is sqlite3.Connection:
        options["factory"] = _Connection
    path = Path(os.fsdecode(database))
    if (
        not path.is_file()
    ):  # It is new, in memory, or a URI, whose author has chosen how to open it.
        connection: sqlite3.Connection = _open(database, *arguments, **options)
    elif bundle.carries(path) or _is_wal(path):
        connection = _open(":memory:", *arguments, **options)
        _copy(path, connection)
    elif not os.access(path, os.W_OK):
        # Even to read, SQLite would make its lock beside the file.
        uri = f"{path.absolute().as_uri()}?mode=ro&nolock=1"
        options["uri"] = True
        connection = _open(uri, *arguments, **options)
    else:
        connection = _open(database, *arguments, **options)
    connection.execute("PRAGMA temp_store = MEMORY")
    _connections.add(connection)
    return connection


def _is_wal(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_FORMAT.stop)[_FORMAT] == _WAL


def _copy(path: Path, connection: sqlite3.Connection) -> None:
    """Loads the file into memory, read-only, since no change could be written back."""
    log, before = Path(f"{path}-wal"), path.stat().st_mtime_ns
    is_in_use = log.exists() and log.stat().st_size > 0
    data = bytearray(path.read_bytes())
    if is_in_use or path.stat().st_mtime_ns != before:
        raise sqlite3.OperationalError(
            f"{path} has changes in its write-ahead log, which cannot be read here: close the "
            "program that has it open, or run `PRAGMA journal_mode = DELETE` on it"
        )
    data[_FORMAT] = _PLAIN
    connection.deserialize(data)
    connection.execute("PRAGMA query_only = ON")
