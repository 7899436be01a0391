"""Mounts: nothing outside one is seen, and nothing in a read-only one changes."""

import os
import signal

import pytest
from support import error_type, eventually, text
from support.unruly import fails, limits, mount, succeeds


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data/nested").mkdir(parents=True)
    (tmp_path / "data/inside.txt").write_text("inside")
    (tmp_path / "outside.txt").write_text("outside")
    return tmp_path / "data"


def state(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_no_file_is_seen_without_a_mount(folder, serve, data):
    folder.add("unruly")
    fails(serve(), "tool_error", "read", path=str(data / "inside.txt"))


def test_a_relative_mount_is_read_and_named_in_descriptions(folder, serve, data):
    folder.add("unruly", mount("../data", "/notes"))
    host = serve(cwd="/")
    assert text(succeeds(host, "read", path="/notes/nested/../inside.txt")) == "inside"
    description = host.tools()["unruly_read"]["description"]
    assert "/notes" in description
    assert str(data) not in description


def test_a_mount_at_the_root_makes_relative_paths_work(folder, serve, data):
    folder.add("unruly", mount(data, "/"))
    assert text(succeeds(serve(), "read", path="inside.txt")) == "inside"


@pytest.mark.parametrize("write", [False, True])
def test_neither_dots_nor_links_leave_a_mount(folder, serve, data, write):
    (data / "relative").symlink_to("../outside.txt")
    (data / "absolute").symlink_to(data.parent / "outside.txt")
    (data / "parent").symlink_to("..")
    (data / "within").symlink_to("inside.txt")
    folder.add("unruly", mount(data, write=write))
    host = serve()
    assert text(succeeds(host, "read", path="/data/within")) == "inside"
    escapes = ["../outside.txt", "nested/../../outside.txt", "parent/outside.txt"]
    for path in [*escapes, "relative", "absolute", "parent/./outside.txt/"]:
        fails(host, "tool_error", "read", path=f"/data/{path}")
        fails(host, "tool_error", "write", path=f"/data/{path}", text="changed")
    assert (data.parent / "outside.txt").read_text() == "outside"


def test_a_link_that_the_tool_makes_leads_nowhere_outside(folder, serve, data):
    folder.add("unruly", mount(data, write=True))
    host = serve()
    host.call("unruly_tamper", {"change": "symlink", "path": "../outside.txt", "other": "soft"})
    fails(host, "tool_error", "read", path="/data/soft")
    fails(host, "tool_error", "tamper", change="link", path="../outside.txt", other="hard")
    fails(host, "tool_error", "tamper", change="rename", path="inside.txt", other="../moved.txt")


def test_a_read_only_mount_does_not_change(folder, serve, data):
    folder.add("unruly", mount(data))
    host = serve()
    before = state(data)
    fails(host, "tool_error", "write", path="/data/inside.txt", text="changed")
    fails(host, "tool_error", "write", path="/data/new.txt", text="new")
    for change in ["truncate", "remove", "rename", "link", "symlink", "make-folder", "touch"]:
        fails(host, "tool_error", "tamper", change=change, path="inside.txt", other="other")
    assert state(data) == before


@pytest.mark.parametrize("change", ["link", "rename"])
def test_a_read_only_file_cannot_be_taken_into_a_writable_mount(folder, serve, data, change):
    scratch = data.parent / "scratch"
    scratch.mkdir()
    folder.add("unruly", mount(data, "/a") + mount(scratch, "/b", write=True))
    host = serve()
    fails(host, "tool_error", "tamper", change=change, path="inside.txt", other="taken")
    succeeds(host, "write", path="/b/own.txt", text="own")
    assert [path.read_text() for path in scratch.iterdir()] == ["own"]


def test_a_file_that_never_answers_times_out(folder, serve, data):
    os.mkfifo(data / "fifo")
    folder.add("unruly", limits(timeout="500ms") + mount(data))
    host = serve()
    assert error_type(host.call("unruly_read", {"path": "/data/fifo"})) in ("timeout", "tool_error")
    assert text(succeeds(host, "read", path="/data/inside.txt")) == "inside"
    assert host.close() == 0


def assert_mount_refused(folder, word, **options):
    unruly = folder.listing(**options)["unruly.wasm"]
    assert unruly["state"] == "failed"
    assert word in unruly["error"]


@pytest.mark.parametrize("host", [".", "..", "/", "../alias"])
def test_no_mount_holds_the_manifests(folder, tmp_path, host):
    (tmp_path / "alias").symlink_to(folder)
    folder.add("unruly", mount(host))
    assert_mount_refused(folder, "mount")


def test_no_mount_holds_a_manifest_that_is_linked_into_the_folder(folder, data):
    (data / "echo.toml").write_text("")
    (folder / "echo.toml").symlink_to(data / "echo.toml")
    folder.add("echo")
    folder.add("unruly", mount(data))
    assert_mount_refused(folder, "echo.toml")


@pytest.mark.parametrize("cache", ["nested/cache", "."])
def test_no_mount_holds_the_cache(folder, data, cache):
    folder.add("unruly", mount(data))
    assert_mount_refused(folder, "cache", env={"BELLJAR_CACHE_DIR": data / cache})


def test_no_mount_holds_the_settings(folder, serve, data):
    (data / "host.toml").write_text("")
    folder.add("unruly", mount(data))
    host = serve("--settings", data / "host.toml")
    assert host.tools() == {}
    host.says("unruly", "settings")


@pytest.mark.parametrize("owner", ["unruly", "echo", "belljar"])
def test_no_mount_holds_anyones_secret_file(folder, data, owner):
    (data / "key").write_text("k" * 64)
    secret = '"${file:../data/key}"'
    folder.add("echo")
    folder.add("unruly", mount(data))
    with open(folder / f"{owner}.toml", "a") as toml:
        toml.write(f"state_key = {secret}" if owner == "belljar" else f"[env]\nKEY = {secret}")
    assert_mount_refused(folder, "secret")


def test_a_mount_is_withdrawn_when_a_secret_appears_in_it(folder, serve, data):
    folder.add("unruly", mount(data))
    host = serve()
    succeeds(host, "read", path="/data/inside.txt")
    folder.add("echo", '[env]\nKEY = "${file:../data/inside.txt}"')
    eventually(lambda: "unruly_read" not in host.tools())


def test_no_mount_lies_where_another_tool_could_swap_it_for_a_link(folder, data):
    folder.add("unruly", mount(data, write=True), "writer")
    folder.add("unruly", mount(data / "nested"))
    assert_mount_refused(folder, "inside the writable mount")


def test_a_mount_that_is_moved_behind_a_link_is_checked_where_it_now_lies(folder, serve, data):
    (work := data.with_name("work")).mkdir()
    folder.add("unruly", mount(data))
    folder.add("unruly", mount(work, write=True), "writer")
    host = serve()
    succeeds(host, "read", path="/data/inside.txt")
    host.process.send_signal(signal.SIGSTOP)
    data.symlink_to(data.rename(work / "data"))
    host.process.send_signal(signal.SIGCONT)
    eventually(lambda: "unruly_read" not in host.tools())
    host.says("inside the writable mount")


def test_no_writable_mount_holds_a_component(folder, data):
    folder.add("echo").rename(data / "echo.wasm")
    (folder / "echo.wasm").symlink_to(data / "echo.wasm")
    folder.add("unruly", mount(data, write=True))
    assert_mount_refused(folder, "echo.wasm")


def test_call_shows_the_mounts_beside_a_failure(folder, data):
    folder.add("unruly", mount(data, "/notes"))
    called = folder.call("unruly_read", {"path": "/elsewhere/inside.txt"})
    assert called.returncode == 1
    assert "/notes" in called.stderr


@pytest.mark.parametrize("cached", ["all", "none", "the start"])
def test_a_file_is_read_whole_however_much_of_it_is_in_memory(folder, serve, data, cached):
    content = "".join(f"{line}\n" for line in range(400_000))
    with open(data / "long.txt", "w") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
        if cached != "all":
            os.posix_fadvise(
                file.fileno(), 0 if cached == "none" else 2 << 20, 0, os.POSIX_FADV_DONTNEED
            )
    folder.add("unruly", mount(data))
    assert text(succeeds(serve(), "read", path="/data/long.txt")) == content


def test_each_call_reads_what_a_file_holds_now(folder, serve, data):
    folder.add("unruly", 'instance = "per-caller"\n' + mount(data))
    host = serve()
    for content in ["longer than before", "", "short"]:
        (data / "inside.txt").write_text(content)
        assert text(succeeds(host, "read", path="/data/inside.txt")) == content
    (data / "inside.txt").unlink()
    assert "No such file" in fails(host, "tool_error", "read", path="/data/inside.txt")
    assert "directory" in fails(host, "tool_error", "read", path="/data/nested")


def test_a_mount_is_opened_anew_by_each_call_that_uses_files(folder, serve, data):
    folder.add("unruly", mount(data))
    host = serve()
    assert text(succeeds(host, "read", path="/data/inside.txt")) == "inside"
    data.rename(data.with_name("old"))
    assert "/data cannot be opened" in fails(host, "trap", "read", path="/data/inside.txt")
    data.mkdir()
    (data / "inside.txt").write_text("new")
    eventually(lambda: text(host.call("unruly_read", {"path": "/data/inside.txt"})) == "new")
