from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import pytest
from install_checks import ONE
from install_projects import Project
from install_registry import Registry, running_registry
from support import BELLJAR


@pytest.fixture
def download(tmp_path: Path) -> Path:
    """A component outside the tool folder. Its one tool, `counter_run`, answers 1."""
    path = tmp_path / "counter.wasm"
    path.write_bytes(ONE)
    return path


@pytest.fixture
def registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Registry]:
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(autouse=True)
def docker_config(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """Keeps the developer's own registry credentials out of every test."""
    home = tmp_path_factory.mktemp("docker")
    monkeypatch.setenv("DOCKER_CONFIG", str(home))
    return home / "config.json"


@pytest.fixture(scope="session")
def built(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Project]:
    """The new project of a language, after its printed build command."""

    @cache
    def project(language: str) -> Project:
        made = Project.new(BELLJAR.parent, tmp_path_factory.mktemp(language), language)
        made.build()
        return made

    return project
