"""Both ways of installing give binaries that work outside the checkout."""

import json
import os
import shutil
import tarfile
import tomllib
from collections.abc import Callable
from pathlib import Path

import pytest
from install_checks import succeeded
from install_projects import BUILD_SECONDS, LANGUAGES, Project, agent_answer, first_trace
from support import ROOT, Upstream, run

BINARIES = ["belljar", "sre-copilot"]
WORKSPACE = tomllib.loads((ROOT / "Cargo.toml").read_text())
VERSION = WORKSPACE["workspace"]["package"]["version"]


def cargo(*arguments: str | Path, cwd: Path) -> None:
    succeeded(run("cargo", *arguments, cwd=cwd, timeout=BUILD_SECONDS))


def install(home: Path, *arguments: str | Path) -> None:
    """Shares the workspace's compiled dependencies, but leaves its binaries in place."""
    shared = f"build.build-dir={json.dumps(str(ROOT / 'target'))}"
    places = ["--config", shared, "--target-dir", home / "target", "--root", home]
    cargo("install", "--debug", "--locked", *places, *arguments, cwd=home)


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The work tree, as it would be committed."""
    copy = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in succeeded(listed).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in [["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]]:
        succeeded(run("git", *command, cwd=copy))
    return copy


def from_git(repository: Path, home: Path) -> None:
    install(home, "--git", repository.as_uri(), *BINARIES)


def from_crates(repository: Path, home: Path) -> None:
    cargo("package", "--workspace", "--no-verify", "--target-dir", home, cwd=repository)
    for archive in home.glob("package/*.crate"):
        with tarfile.open(archive) as crate:
            crate.extractall(home / "crates", filter="data")

    # A packaged crate loses the workspace's profiles, without which nothing compiled is shared.
    workspace = (ROOT / "Cargo.toml").read_text()
    config = home / "config.toml"
    for name in BINARIES:
        crate = home / f"crates/{name}-{VERSION}"
        locked = [it["name"] for it in tomllib.loads((crate / "Cargo.lock").read_text())["package"]]
        patches = [
            f'patch.crates-io.{it}.path = "{home}/crates/{it}-{VERSION}"\n'
            for it in locked
            if it.startswith("belljar-")
        ]
        config.write_text("".join(patches) + workspace[workspace.index("[profile.") :])
        # Enters the patch in the lock file, and keeps every other version.
        cargo("fetch", "--config", config, cwd=crate)
        install(home, "--config", config, "--path", crate)


@pytest.fixture(scope="module", params=[from_git, from_crates])
def programs(
    request: pytest.FixtureRequest, repository: Path, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    """The folder of the installed binaries."""
    home = tmp_path_factory.mktemp("installed")
    request.param(repository, home)
    shutil.rmtree(home / "crates", ignore_errors=True)
    return home / "bin"


@pytest.mark.parametrize("language", LANGUAGES)
def test_installed_binaries_go_from_nothing_to_a_traced_tool(
    programs: Path,
    language: str,
    built: Callable[[str], Project],
    tmp_path: Path,
    upstream: Upstream,
) -> None:
    # The same files and commands give the same component, so one build serves every install.
    fresh, project = Project.new(programs, tmp_path, language), built(language)
    assert (fresh.written, fresh.printed) == (project.written, project.printed)

    path = f"{programs}:{os.environ['PATH']}"
    assert "compose greeting" in first_trace(project, path)
    assert "It said: Hello, Grace!" in agent_answer(project, path, upstream)
