from collections.abc import Iterator

import pytest
from support import Folder, Session


@pytest.fixture(scope="module")
def host(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Session]:
    """Serves tests/guests/types, under bare function names."""
    folder = Folder(tmp_path_factory.mktemp("types"))
    folder.add("types", 'prefix = ""')
    with Session(folder) as session:
        yield session
