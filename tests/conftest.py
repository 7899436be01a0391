"""Fixtures for every area. Whatever one of them starts is stopped when the test ends."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, expect, sync_playwright
from support import (
    DEADLINE,
    Folder,
    HttpHost,
    Receiver,
    Session,
    Upstream,
    receiving,
    upstream_server,
)

pytest_plugins = ["support.missing"]


@pytest.fixture
def folder(tmp_path: Path) -> Folder:
    """An empty tool folder inside `tmp_path`."""
    return Folder(tmp_path / "tools")


@pytest.fixture
def serve(folder: Folder) -> Iterator[Callable[..., Session]]:
    """Starts hosts of `folder` over stdio; takes the other arguments of `Session`."""
    with ExitStack() as running:

        def start(*flags: str, **options: Any) -> Session:
            return running.enter_context(Session(folder, *flags, **options))

        yield start


@pytest.fixture
def serve_http(folder: Folder) -> Iterator[Callable[..., HttpHost]]:
    """Starts hosts of `folder` over HTTP; takes the other arguments of `HttpHost`."""
    with ExitStack() as running:

        def start(*flags: str, **options: Any) -> HttpHost:
            return running.enter_context(HttpHost(folder, *flags, **options))

        yield start


@pytest.fixture
def upstream() -> Iterator[Upstream]:
    with upstream_server() as server:
        yield server


@pytest.fixture
def otlp() -> Iterator[Receiver]:
    """A collector. `env=otlp.env` points a program at it."""
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def module_otlp() -> Iterator[Receiver]:
    """For processes that outlive one test."""
    with receiving() as receiver:
        yield receiver


# Playwright runs an event loop on this thread, which must not outlast these tests.
@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; tests/setup installs it"
    expect.set_options(timeout=DEADLINE * 1000 / 2)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
