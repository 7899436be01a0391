"""Carries Python's library, the packages in .venv/ and this project's code into the component.

componentize-py keeps only the memory that top-level code leaves, so no file is there at run time.
This module reads the files during the build, and then answers for them under their old paths.
"""

import builtins
import errno
import importlib
import io
import marshal
import os
import stat
import sys
import tokenize
import zlib
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from types import ModuleType
from typing import Any

# Build tools, and the parts of the library that need a screen, a process or a C compiler.
_LEFT_OUT = [
    *["componentize_py", "componentize_py-*", "_distutils_hack"],
    *["pip", "pip-*", "setuptools*", "pkg_resources"],
    *["idlelib", "tkinter", "turtle*", "pydoc_data", "_pyrepl", "curses", "ensurepip", "venv"],
    "config-*-wasi",
]
_SYSTEM_ZONES = "/usr/share/zoneinfo"
# The library imports these on first use. Each call would otherwise compile them anew.
_PRELOADED = ["_strptime", "encodings.idna", "encodings.utf_8_sig", "zoneinfo"]

_files: dict[str, bytes] = {}
_folders: dict[str, list[str]] = {}


def install() -> None:
    """Call it once, before any other import."""
    project = os.path.dirname(__file__)
    # What one build compiles and compresses is kept here for the next.
    sys.pycache_prefix = cache = f"{project}/__pycache__/bundle"
    library = os.path.dirname(tokenize.__file__)
    _pack_library(library, cache)
    for root in filter(os.path.isdir, sys.path):
        if root != library:
            _pack(root, _is_own if root == project else _is_library)
    # Packages such as dateutil look for the system's zones.
    _pack(
        os.path.join(importlib.import_module("tzdata").__path__[0], "zoneinfo"), None, _SYSTEM_ZONES
    )

    # The import system goes to `posix` and `_io` directly.
    answers: list[tuple[list[ModuleType], str, Callable[..., Any]]] = [
        ([builtins, io, sys.modules["_io"]], "open", _open),
        ([tokenize], "_builtin_open", _open),
        ([os, sys.modules["posix"]], "stat", _stat),
        ([os], "lstat", _stat),
        ([os, sys.modules["posix"]], "listdir", _listdir),
        ([os], "scandir", _Scan),
    ]
    for modules, name, answer in answers:
        for module in modules:
            setattr(module, name, _Diverted(getattr(module, name), answer))
    for name in _PRELOADED:
        importlib.import_module(name)


def finish() -> None:
    """Call it after the last import. Packages may be imported at run time, but nothing is kept."""
    sys.dont_write_bytecode, sys.pycache_prefix = True, None


def carries(path: os.PathLike[str]) -> bool:
    """Whether the file is in the component, where C code cannot open it."""
    return os.path.normpath(path) in _files


def _pack_library(folder: str, cache: str) -> None:
    """It changes only with Python's version."""
    kept = f"{cache}/library-{zlib.crc32(repr([sys.version, _LEFT_OUT]).encode()):x}"
    if os.path.exists(kept):
        with open(kept, "rb") as file:
            files, folders = marshal.load(file)
        _files.update(files)
        _folders.update(folders)
        return
    _pack(folder, _is_library)
    os.makedirs(cache, exist_ok=True)
    with open(f"{kept}.part", "wb") as draft:
        marshal.dump((_files, _folders), draft)
    os.replace(f"{kept}.part", kept)


def _is_own(path: str) -> bool:
    """Anything else in the project, such as a manifest, may hold a secret."""
    is_package = os.path.exists(f"{path}/__init__.py")
    return path.endswith((".py", "/data")) or is_package


def _is_library(path: str) -> bool:
    return not any(fnmatch(os.path.basename(path), pattern) for pattern in _LEFT_OUT)


def _pack(folder: str, is_wanted: Callable[[str], bool] | None, seen_as: str = "") -> None:
    seen_as = seen_as or folder
    names = _folders[seen_as] = []
    for name in sorted(os.listdir(folder)):
        path = f"{folder}/{name}"
        is_clutter = name.startswith(".") or name == "__pycache__"
        if is_clutter or (is_wanted and not is_wanted(path)):
            continue
        names.append(name)
        if os.path.isdir(path):
            _pack(path, None, f"{seen_as}/{name}")
        elif path in _files:
            _files[f"{seen_as}/{name}"] = _files[path]
        elif not name.endswith(".so"):  # Native code is linked in by the build.
            with open(path, "rb") as file:
                _files[f"{seen_as}/{name}"] = zlib.compress(file.read(), 3)


class _Diverted:
    """A file function that answers for bundled paths itself. Like a built-in, it binds no self."""

    def __init__(self, original: Callable[..., Any], answer: Callable[..., Any]) -> None:
        self.original, self.answer = original, answer

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], str | os.PathLike):
            path = os.path.normpath(arguments[0])
            if path in _files or path in _folders:
                return self.answer(path, *arguments[1:], **options)
        return self.original(*arguments, **options)


def _error(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)


class _File(io.BytesIO):
    name: str


def _open(
    path: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **_: object,
) -> io.IOBase:
    if path in _folders:
        raise _error(errno.EISDIR, path)
    if set(mode) - set("rbt"):
        raise _error(errno.EROFS, path)
    file = _File(zlib.decompress(_files[path]))
    file.name = path
    return file if "b" in mode else io.TextIOWrapper(file, encoding, errors, newline)


def _stat(path: str, **_: object) -> os.stat_result:
    is_file = path in _files
    mode = stat.S_IFREG | 0o444 if is_file else stat.S_IFDIR | 0o555
    data = zlib.decompress(_files[path]) if is_file else b""
    # Python reuses compiled code while its source's time is the same, so that follows the text.
    time = zlib.crc32(data) >> 2
    return os.stat_result((mode, hash(path), 0, 1, 0, 0, len(data), time, time, time))


def _listdir(path: str) -> list[str]:
    if path in _files:
        raise _error(errno.ENOTDIR, path)
    return list(_folders[path])


class _Entry:
    """As os.DirEntry, which cannot be made from Python."""

    def __init__(self, folder: str, name: str) -> None:
        self.name, self.path = name, f"{folder}/{name}"

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: object) -> bool:
        return self.path in _folders

    def is_file(self, **_: object) -> bool:
        return self.path in _files

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: object) -> os.stat_result:
        return _stat(self.path)


class _Scan(Iterator[_Entry]):
    def __init__(self, folder: str) -> None:
        self.entries = iter([_Entry(folder, name) for name in _listdir(folder)])

    def __next__(self) -> _Entry:
        return next(self.entries)

    def __enter__(self) -> "_Scan":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Nothing is held open."""
