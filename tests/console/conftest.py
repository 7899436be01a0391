"""A console, and headless Chromium looking at it."""

from collections.abc import Iterator

import pytest
from console_process import Console
from playwright.sync_api import Browser, Page
from support import DEADLINE, Folder

MILLISECONDS = DEADLINE * 1000 / 2


@pytest.fixture
def console(folder: Folder) -> Iterator[Console]:
    with Console(folder) as running:
        yield running


@pytest.fixture
def page(browser: Browser, console: Console) -> Iterator[Page]:
    """Fails the test if a script throws, breaks the content policy, or asks another server."""
    faults: list[str] = []
    requested: list[str] = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(console.url)
        yield page
    assert [fault for fault in faults if not fault.startswith("Failed to load resource")] == []
    assert [url for url in requested if not url.startswith((f"{console.endpoint}/", "data:"))] == []
