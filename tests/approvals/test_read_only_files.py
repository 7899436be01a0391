"""A read-only tool changes no file, and `readOnlyHint` is published only where it is true."""

import pytest
from support import belljar, error_type, text
from support.unruly import allow, fails, mount, succeeds

CHANGES = ["truncate", "remove", "rename", "link", "symlink", "make-folder", "touch"]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/note").write_text("kept")
    return tmp_path / "data"


def test_a_read_only_tool_reads_a_writable_mount_and_changes_nothing(folder, serve, data):
    tools = "".join(f"[tools.{name}]\nread_only = true\n" for name in ["read", "write", "tamper"])
    folder.add("unruly", mount(data, write=True) + tools)
    host, before = serve(), (data / "note").stat()
    assert text(succeeds(host, "read", path="/data/note")) == "kept"
    for path in ["/data/note", "/data/new"]:
        assert "read-only" in fails(host, "read_only", "write", path=path, text="changed")
    for change in CHANGES:
        fails(host, "read_only", "tamper", change=change, path="note", other="new")
    assert [path.name for path in data.iterdir()] == ["note"]
    assert (data / "note").stat().st_ctime_ns == before.st_ctime_ns


def test_a_claim_is_published_only_if_it_is_enforced_or_cannot_be_false(folder, serve, data):
    folder.add("writer", mount(data) + allow("https://example.com"), stem="unable")
    folder.add("writer", mount(data, write=True), stem="files")
    folder.add("writer", allow("https://example.com", 'methods = ["POST"]'), stem="posts")
    folder.add(
        "writer", allow("https://example.com", 'methods = ["POST"]', "reads = true"), stem="queries"
    )
    folder.add("writer", mount(data, write=True) + "[tools.append]\nread_only = true", stem="held")
    hinted = [
        name
        for name, tool in serve().tools().items()
        if tool.get("annotations", {}).get("readOnlyHint")
    ]
    assert hinted == ["held_append", "queries_append", "unable_append"]
    listed = belljar("list", folder.path).stdout
    assert listed.count("readOnlyHint is withheld") == 2 and "[tools.files_append]" in listed


def test_only_narrows_what_is_offered(folder, serve):
    folder.add("unruly", 'only = ["p?ng", "unruly_out*"]')
    host = serve()
    assert list(host.tools()) == ["unruly_output", "unruly_ping"]
    assert "error" in host.reply(host.start_call("unruly_count"))
    assert error_type(host.call("unruly_ping")) is None
