"""Skips the tests that need what tests/setup could not install. With NO_SKIPS, a skip fails."""

import os
import re
import sys
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from support.paths import ROOT

LIST = ROOT / ".peers/missing"
# How to get each thing, by its name.
MISSING = dict(re.findall(r"(?m)^(\S+): (.*)", LIST.read_text())) if LIST.exists() else {}
# A test that starts a program is skipped when it tries. These need one at second hand.
INDIRECT = {
    "node": r"^tests/npm/|"
    r"/test_(build|import|openapi_published|http_conformance)\.py|"
    r"^tests/(abi|install)/.*(javascript|typescript|[\[_-]q?js\b)",
    "docker-compose": r"test_stack_(commands|running)",
    "curl": r"test_stack_running",
}


def need(name: str) -> None:
    if name in MISSING:
        pytest.skip(f"needs {name}: {MISSING[name]}", allow_module_level=True)


def audit(event: str, details: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen":
        need(Path(os.fsdecode(details[0])).name)
    elif event in ("open", "os.listdir", "os.scandir") and str(details[0]).startswith("/proc/"):
        need("/proc")


def pytest_configure() -> None:
    if MISSING:
        sys.addaudithook(audit)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    for name, tests in INDIRECT.items():
        if re.search(tests, item.nodeid):
            need(name)
    if "browser" in getattr(item, "fixturenames", []):
        need("chromium")


def judged(report: Any) -> Any:
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"NO_SKIPS is set. {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, Any, Any]:
    return judged((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, Any, Any]:
    return judged((yield))


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reasons = Counter(it.longrepr[2] for it in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:>4} skipped, {reason.removeprefix('Skipped: ')}")
