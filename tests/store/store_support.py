"""Calling the `keeper` guest, and finding its store as a user does."""

from pathlib import Path

from support import error_type, text


def does(host, function, stem="keeper", **arguments):
    result = host.call(f"{stem}_{function}", arguments)
    assert error_type(result) is None, result
    return text(result)


def fails(host, expected, function, **arguments):
    result = host.call(f"keeper_{function}", arguments)
    assert error_type(result) == expected, str(result)[:1000]
    return text(result)


def place(folder):
    [line] = [it for it in folder.listing()["keeper.wasm"]["grants"] if it.startswith("store")]
    return Path(line.partition(", in ")[2])
