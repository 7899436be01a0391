import pytest
from remote_support import Mock


@pytest.fixture
def mock(upstream):
    return Mock(upstream)
