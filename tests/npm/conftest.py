import shutil
from collections.abc import Callable, Iterator

import pytest
from npm_registry import OWN, Registry
from support import Folder, upstream_server


@pytest.fixture(scope="session")
def own(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Registry]:
    with upstream_server() as server:
        yield Registry(server, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def added_sample(own: Registry, tmp_path_factory: pytest.TempPathFactory) -> Folder:
    """A folder to which `own/sample.js` has been added. Tests must not change it."""
    own.publish("late", {"index.js": "module.exports = 'loaded late'"})
    files = {"main.js": (OWN / "sample.js").read_text(), "motto.txt": "Déjà vu"}
    source = own.publish_server("sample", "", files, dependencies={"@own/late": "1"})
    folder = Folder(tmp_path_factory.mktemp("sample"))
    own.add(folder, source)
    return folder


@pytest.fixture
def sample(added_sample: Folder, folder: Folder) -> Callable[..., None]:
    """Puts the sample server into `folder`. Calling it replaces the manifest."""
    shutil.copytree(added_sample.path, folder.path, dirs_exist_ok=True)
    pinned = (folder / "sample.toml").read_text()

    def configure(manifest: str) -> None:
        folder.write("sample.toml", pinned + manifest)

    return configure
