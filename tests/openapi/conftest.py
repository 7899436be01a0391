import pytest
from openapi_support import place


@pytest.fixture
def api(folder, serve, upstream):
    """Serves a description whose API is `upstream`, under `/v1`."""

    def start(description, keys="", rule="", **options):
        place(folder, description, f"{upstream.url}/v1", keys, rule)
        return serve(**options)

    return start
