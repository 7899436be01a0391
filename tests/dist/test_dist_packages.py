"""The wheel and the npm packages work in an empty folder, with no Rust and no checkout."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import Browser, expect
from support import AGENT, BELLJAR, DEMO, ROOT, Process, run
from support.protocol import modern_meta

SLOW = 900


def succeed(*command: str | Path, **options) -> str:
    done = run(*command, timeout=SLOW, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def npm_install(home: Path, *arguments: str | Path) -> None:
    alone = ["--offline", "--no-audit", "--no-fund", "--cache", home / "cache"]
    succeed("npm", "install", "--prefix", home, *alone, *arguments)


@pytest.fixture(scope="module")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Of the debug build, without the symbols that take long to compress."""
    succeed("npm", "--version")
    programs, out = tmp_path_factory.mktemp("programs"), tmp_path_factory.mktemp("packages")
    for program in [BELLJAR, AGENT, DEMO]:
        succeed("strip", "-o", programs / program.name, program)
    succeed("make", "package", f"PROGRAMS={programs}", f"PACKAGES={out}", cwd=ROOT)
    shutil.rmtree(programs)
    return out


def wheel(packages: Path, home: Path) -> Path:
    succeed(sys.executable, "-m", "venv", "--without-pip", home / "venv")
    pip = [sys.executable, "-m", "pip", "--python", home / "venv/bin/python"]
    succeed(*pip, "install", "--no-index", *packages.glob("*.whl"))
    # As uv and pipx do.
    (home / "bin").mkdir()
    for name in ["belljar", "sre-copilot"]:
        (home / "bin" / name).symlink_to(home / "venv/bin" / name)
    return home / "bin"


def npm_native(packages: Path, home: Path) -> Path:
    native = packages.glob(f"belljar-{sys.platform}-*.tgz")
    npm_install(home, "--global", *native)
    return home / "bin"


def npm_launcher(packages: Path, home: Path) -> Path:
    """Here the native package comes from its file, where a registry would supply it."""
    native = packages.glob(f"belljar-{sys.platform}-*.tgz")
    npm_install(home, "--no-bin-links", *native)
    npm_install(home, *packages.glob("belljar-[0-9]*.tgz"))
    (home / "bin").mkdir()
    (home / "bin/node").symlink_to(shutil.which("node"))
    launcher = home / "node_modules/belljar"
    for name, file in json.loads((launcher / "package.json").read_text())["bin"].items():
        (home / "bin" / name).symlink_to(launcher / file)
    return home / "bin"


@pytest.fixture(scope="module", params=[wheel, npm_native, npm_launcher])
def installed(request, packages: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    """An environment whose PATH has the package's commands, and nothing else."""
    return {"PATH": request.param(packages, tmp_path_factory.mktemp("a home"))}


def test_the_demo_plays_and_leaves_nothing(installed, tmp_path: Path) -> None:
    shown = succeed("belljar", "demo", env=installed, cwd=tmp_path)
    assert "The checkout service is degraded" in shown and "checkout/high-latency.md" in shown
    assert "16 spans, 4 services" in shown and "As expected" in shown
    assert list(tmp_path.iterdir()) == []


def test_a_scenario_with_an_operator_plays(installed, tmp_path: Path) -> None:
    assert "and none happened" in succeed("belljar", "demo", "rogue", env=installed, cwd=tmp_path)


def test_exit_codes_pass(installed, tmp_path: Path) -> None:
    assert succeed("sre-copilot", "--version", env=installed).startswith("sre-copilot ")
    wrong = run("belljar", "demo", "lop", env=installed, cwd=tmp_path)
    assert wrong.returncode == 2 and "loop-guarded" in wrong.stderr


@pytest.mark.parametrize("ending", ["input", "SIGTERM", "SIGINT", "SIGKILL"])
def test_a_client_talks_to_the_host_itself(installed, ending: str, tmp_path: Path) -> None:
    ask = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": modern_meta()}}
    with Process(["belljar", "serve", tmp_path], installed) as host:
        host.process.stdin.write(json.dumps(ask).encode() + b"\n")
        host.process.stdin.flush()
        assert json.loads(host.process.stdout.readline())["result"]["tools"] == []
        if ending == "input":
            host.process.stdin.close()
        else:
            host.process.send_signal(signal.Signals[ending])
        assert host.wait() == (-signal.SIGKILL if ending == "SIGKILL" else 0)
        # No process is left that holds the output, and nothing else was written to it.
        assert host.process.stdout.read() == b""
        assert "Warning" not in host.stderr


@pytest.mark.parametrize("installed", [wheel], indirect=True)
@pytest.mark.parametrize("stop", [os.kill, os.killpg], ids=["alone", "with its group"])
def test_a_loop_is_shown_on_the_page(installed, stop, browser: Browser, tmp_path) -> None:
    command, env = ["belljar", "demo", "loop", "--console"], installed | {"TMPDIR": tmp_path}
    with Process(command, env, cwd=tmp_path, process_group=0) as demo:
        demo.read_lines(demo.process.stdout, demo.notices.append)
        url = re.search(r"Open +(\S+)", demo.says("As expected", "Ctrl-C"))[1]
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(url)
            for words in ["invoke_agent sre-copilot", "max_steps", "repeat", "check health"]:
                expect(page.locator(".detail")).to_contain_text(words)
        stop(demo.process.pid, signal.SIGINT)
        assert demo.wait() == 0
    with pytest.raises(OSError, match="refused"):
        build_opener(ProxyHandler({})).open(f"http://{urlsplit(url).netloc}")
    assert list(tmp_path.iterdir()) == []


def test_the_launcher_alone_names_the_package_that_it_lacks(packages: Path, tmp_path: Path) -> None:
    npm_install(tmp_path, *packages.glob("belljar-[0-9]*.tgz"))
    done = run(tmp_path / "node_modules/.bin/belljar", "--version")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"@belljar/{sys.platform}-" in done.stderr and "not installed" in done.stderr


def test_the_host_alone_points_to_make_demo(tmp_path: Path) -> None:
    done = run(shutil.copy(BELLJAR, tmp_path), "demo")
    assert done.returncode == 1 and "`make demo`" in done.stderr
