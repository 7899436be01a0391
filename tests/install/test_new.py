"""`belljar new`, and the commands that it prints."""

import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

import pytest
from install_checks import contents, succeeded
from install_projects import LANGUAGES, Project, agent_answer, first_trace
from support import BELLJAR, ROOT, Reply, Upstream, belljar

PATH = f"{BELLJAR.parent}:{os.environ['PATH']}"
Built = Callable[[str], Project]


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_printed_commands_lead_to_a_trace_and_the_agent_calls_the_tool(
    built: Built, language: str, upstream: Upstream
) -> None:
    trace = first_trace(built(language), PATH)
    assert "Hello, Ada!" in trace
    assert "compose greeting" in trace
    assert "It said: Hello, Grace!" in agent_answer(built(language), PATH, upstream)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_readme_grants_a_request_whose_token_the_host_adds(
    built: Built, language: str, upstream: Upstream
) -> None:
    project = built(language)
    readme = (project.path / "README.md").read_text()
    steps = readme.split("## Run")[1].split("```")[3].removeprefix("sh").replace("…", "t0ken")
    upstream.routes["/user"] = Reply('{"login": "ada"}')

    said = project.beside(f"set -e; rm -rf tools {steps}", PATH=PATH, GITHUB_API_URL=upstream.url)

    assert '"ada"' in said
    assert "t0ken" not in said
    assert [it.headers["Authorization"] for it in upstream.requests] == ["Bearer t0ken"]


@pytest.mark.parametrize(
    ("language", "command", "summary"),
    [
        ("rust", "cargo test", "3 passed"),
        ("python", "make test", "Ran 3 tests"),
        ("js", "npm test", "pass 3"),
    ],
)
def test_a_project_passes_its_own_tests(
    built: Built, language: str, command: str, summary: str
) -> None:
    assert summary in built(language).shell(command)


def test_the_printed_commands_lead_to_the_folder_that_is_named(tmp_path: Path) -> None:
    said = succeeded(belljar("new", "x", "--lang", "py", "--dir", "my tools", cwd=tmp_path))
    commands = [shlex.split(line) for line in said.splitlines() if line.startswith("  belljar")]
    assert [(it[1], *it[-2:]) for it in commands] == [
        (name, "--dir", "my tools") for name in ["add", "call", "dev"]
    ]


def test_the_guide_shows_the_printed_commands(tmp_path: Path) -> None:
    printed = Project.new(BELLJAR.parent, tmp_path, "python", "weather").printed
    section = (ROOT / "docs/guide.md").read_text().split("## Write a tool")[1].split("\n## ")[0]
    shown = "".join(re.findall(r"(?s)```sh\n(.*?)```", section)).splitlines()
    assert shown == ["belljar new weather --lang python", *printed]


def test_the_vendored_sdk_is_the_repository_s(tmp_path: Path) -> None:
    succeeded(belljar("new", "weather", cwd=tmp_path))
    vendored = tmp_path / "weather/vendor/belljar-sdk"
    for part in ["src", "macros/src", "wit"]:
        assert contents(vendored / part) == contents((ROOT / "sdk" / part).resolve())
    assert (vendored / "Cargo.toml").read_text() == (ROOT / "sdk/Cargo.toml").read_text()


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_placeholder_is_left(tmp_path: Path, language: str) -> None:
    said = succeeded(belljar("new", "greet", "--lang", language, "--json", cwd=tmp_path))
    assert json.loads(said)["tool"] == "greet"
    files = contents(tmp_path / "greet")
    assert {".gitignore", "greet.toml", "README.md"} <= files.keys()
    own = {name: text for name, text in files.items() if not name.startswith("vendor/")}
    assert [name for name, text in own.items() if b"{{" in text or ".tmpl" in name] == []


def test_nothing_is_overwritten(tmp_path: Path) -> None:
    (tmp_path / "weather").mkdir()
    (tmp_path / "weather/README.md").write_text("mine")
    outcome = belljar("new", "weather", cwd=tmp_path)
    assert outcome.returncode == 1
    assert "already exists" in outcome.stderr
    assert contents(tmp_path) == {"weather/README.md": b"mine"}


@pytest.mark.parametrize("name", ["../out", "a/b", ".x", "", "9lives", 'a"b', "belljar", "x" * 41])
def test_an_unusable_name_is_refused(tmp_path: Path, name: str) -> None:
    (tmp_path / "here").mkdir()
    outcome = belljar("new", name, cwd=tmp_path / "here")
    assert outcome.returncode == 1
    assert "name" in outcome.stderr
    assert list(tmp_path.rglob("*")) == [tmp_path / "here"]


@pytest.mark.parametrize(
    ("language", "remedy"), [("rust", "rustup.rs"), ("python", "python3"), ("js", "nodejs.org")]
)
def test_a_missing_toolchain_is_named(tmp_path: Path, language: str, remedy: str) -> None:
    command, bare = ["new", "weather", "--lang", language], {"PATH": tmp_path}
    outcome = belljar(*command, cwd=tmp_path, env=bare)
    assert outcome.returncode == 1
    assert remedy in outcome.stderr
    assert list(tmp_path.iterdir()) == []
    succeeded(belljar(*command, "--no-check", cwd=tmp_path, env=bare))


def test_a_missing_rust_target_is_named(tmp_path: Path) -> None:
    for program in ["cargo", "rustc"]:
        (tmp_path / program).write_text(f"#!/bin/sh\necho {tmp_path}/absent\n")
        (tmp_path / program).chmod(0o755)
    outcome = belljar("new", "weather", cwd=tmp_path, env={"PATH": tmp_path})
    assert "rustup target add wasm32-wasip2" in outcome.stderr
    assert not (tmp_path / "weather").exists()
