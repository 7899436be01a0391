import pytest
from support.unruly import allow


@pytest.fixture
def writer(folder, upstream):
    """Adds the `writer` guest, whose POSTs to the upstream are held. Gives a call's arguments."""

    def add(approve="true", before="", after=""):
        secret = 'headers = { Authorization = "Bearer host-only-secret" }'
        rule = allow(upstream.url, 'methods = ["GET", "POST"]', f"approve = {approve}", secret)
        folder.add("writer", f"{before}\n{rule}{after}")
        return {"url": f"{upstream.url}/restart?force=1", "body": "checkout"}

    return add
