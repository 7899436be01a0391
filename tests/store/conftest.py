"""A component with a store."""

import pytest


@pytest.fixture
def keeper(folder, serve):
    """Starts a host of `keeper` under a manifest; takes the other arguments of `Session`."""

    def start(manifest="[store]\n", **options):
        folder.add("keeper", manifest)
        return serve(**options)

    return start
