"""A history that no other test writes to."""

from pathlib import Path

import pytest
from history_support import State


@pytest.fixture
def state(tmp_path: Path) -> State:
    return State(tmp_path / "state")
