"""Checks around the `unruly` guest, whose tools are in `tests/guests/unruly/wit/world.wit`."""

from typing import Any

from support.protocol import Json, error_type, text
from support.stdio import Session


def assert_serves(host: Session, stem: str = "unruly") -> None:
    assert text(host.call(f"{stem}_ping")) == "pong"


def succeeds(host: Session, function: str, **arguments: Any) -> Json:
    result = host.call(f"unruly_{function}", arguments)
    assert error_type(result) is None, result
    return result


def fails(host: Session, expected: str, function: str, **arguments: Any) -> str:
    """Checks how a call fails and that the next one works, and returns the error's text."""
    result = host.call(f"unruly_{function}", arguments)
    assert error_type(result) == expected, str(result)[:1000]
    assert_serves(host)
    return text(result)


def allow(url: str, *lines: str) -> str:
    """An `[[http]]` rule."""
    return "\n".join(["[[http]]", f'allow = "{url}"', *lines, ""])


def mount(host: object, guest: str = "/data", write: bool = False) -> str:
    """A `[[mount]]`, which says `write` only if it is true."""
    return f'[[mount]]\nhost = "{host}"\nguest = "{guest}"\n' + ("write = true\n" if write else "")


def limits(**values: str | int) -> str:
    return "[limits]\n" + "".join(f"{key} = {value!r}\n" for key, value in values.items())
