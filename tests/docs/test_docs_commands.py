"""The manual's commands run. Those that need more than this machine at least exist."""

import json
import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytest
from docs_pages import Command, commands
from support import AGENT, BELLJAR, DEMO, ROOT, Folder, Process, Receiver, eventually, run
from support.wat import self_described

PROGRAMS = {program.name: program for program in [BELLJAR, AGENT, DEMO]}
# Stands in for what `belljar new` builds, which tests/install does build.
GREETER = self_described({"greet": {"type": "object", "properties": {"name": {"type": "string"}}}})
# Another machine, a public address, a blank for the reader to fill, or a step that needs those
# before it, which tests/npm, tests/install and test_docs_guide.py run in order.
NOT_LOCAL = re.compile(
    r"://|0\.0\.0\.0|…|server[-_]filesystem|^guide.md: belljar (call ops_|approve )"
    r"|: belljar (dev|build) "
)
SOME_CALLS_ID = "9c41d2"

LOCAL = [
    command
    for command in commands(BELLJAR.name, AGENT.name)
    if command.whole and not NOT_LOCAL.search(str(command))
]
SERVERS = [it for it in LOCAL if {"console", "--console", "--http"} & {*it.words}]


@cache
def usage(*command: str | Path) -> str:
    outcome = run(*command, "--help")
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


@pytest.fixture(scope="module")
def shop() -> Iterator[str]:
    with Process([DEMO, "shop", "--listen", "127.0.0.1:0"]) as process:
        yield eventually(lambda: re.search(r"(http://\S+)\n", process.stderr))[1]


@pytest.fixture
def checkout(folder: Folder) -> Path:
    """What the commands use of a checkout after `make tools`."""
    for manifest in ROOT.glob("tools/*.toml"):
        folder.add(manifest.stem, manifest.read_text())
    shutil.copytree(ROOT / "demo/runbooks", folder.path.parent / "demo/runbooks")
    return folder.path.parent


@pytest.mark.parametrize("command", commands(*PROGRAMS), ids=str)
def test_the_subcommand_and_its_flags_exist(command: Command) -> None:
    program, *arguments = command.words
    subcommand = [word for word in arguments[:1] if not word.startswith("-")]
    known = re.findall(r"--[\w-]+", usage(PROGRAMS[program], *subcommand))
    flags = [word.partition("=")[0] for word in arguments if re.match(r"--\w", word)]
    assert [flag for flag in flags if flag not in known] == []


@pytest.mark.parametrize("command", [it for it in LOCAL if it not in SERVERS], ids=str)
def test_it_succeeds(command: Command, checkout: Path, shop: str, otlp: Receiver) -> None:
    program, *arguments = command.words
    greeters = [f"tools/{stem}.wasm" for stem in re.findall(r"(\w+)_greet", str(command))]
    for file in greeters + [word for word in arguments if word.endswith(".wasm")]:
        (checkout / file).parent.mkdir(parents=True, exist_ok=True)
        (checkout / file).write_bytes(GREETER)

    if SOME_CALLS_ID in arguments:
        (checkout / "tools/belljar.toml").write_text('[history]\nrecord = "all"')
        run(BELLJAR, "call", "search_runbooks", '{"query": "disk"}', cwd=checkout)
        [call] = json.loads(run(BELLJAR, "calls", "--dir", "tools", "--json", cwd=checkout).stdout)
        arguments[arguments.index(SOME_CALLS_ID)] = call["id"][:6]
        shutil.copy(checkout / "tools/search_runbooks.wasm", checkout / "weather.wasm")

    outcome = run(PROGRAMS[program], *arguments, cwd=checkout, env=otlp.env | {"SHOP_URL": shop})

    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    if "--trace" in arguments:
        assert "tools/call" in outcome.stdout


@pytest.mark.parametrize("command", SERVERS, ids=str)
def test_it_listens_until_stopped(command: Command, checkout: Path) -> None:
    _, *arguments = (re.sub(r"\b\d{4,5}$", "0", word) for word in command.words)
    if arguments[0] == "console" and "--port" not in arguments:
        arguments += ["--port", "0"]
    with Process([BELLJAR, *arguments], cwd=checkout) as server:
        server.read_lines(server.process.stdout, server.notices.append)
        server.says("http://127.0.0.1:", *["Ctrl-C"] * ("--console" in arguments))
        assert server.terminate() == 0


def test_every_make_target_exists() -> None:
    rules = run("make", "--dry-run", "--print-data-base", "help", cwd=ROOT).stdout
    targets = set(re.findall(r"(?m)^([\w-]+):", rules))
    named = {word for it in commands("make") for word in it.words[1:] if word[0].islower()}
    assert "test" in named
    assert named - targets == set()
