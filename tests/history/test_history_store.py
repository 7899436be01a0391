"""What the store keeps, what it must not, and what happens when it cannot."""

import base64
import random
import resource
import shutil
import stat
import time

import pytest
from support import Folder, Session, eventually, text
from support.tracing import counter
from support.unruly import assert_serves, mount

MARKER = "marker-7f3a9c1e"
SECRET = "secret-5d2b8e4f"


def use_private_data(folder, serve, state, upstream):
    folder.add("echo")
    folder.add(
        "unruly",
        f'[env]\nKEY = "${{file:{folder.write("key", SECRET)}}}"\n'
        f'[[http]]\nallow = "{upstream.url}/open"\nheaders = {{ X-Key = "{SECRET}-header" }}',
    )
    host = serve(env=state.env)
    assert text(host.call("echo", {"text": MARKER})) == MARKER
    for tool in ["fail", "complain", "panic"]:
        host.call(f"unruly_{tool}", {"message": MARKER})
    for path in ["open", "closed"]:
        host.call("unruly_fetch", {"url": f"{upstream.url}/{path}?q={MARKER}"})
    host.call("unruly_print_variable", {"name": "KEY"})
    host.call("unruly_print", {"text": "printed on purpose"})
    host.reply(host.start_call(MARKER))
    host.close()
    assert len(state.calls()) == 9
    return state.everything()


def test_content_and_secrets_are_nowhere_in_it_by_default(folder, serve, state, upstream):
    kept = use_private_data(folder, serve, state, upstream)
    assert b"printed on purpose" in kept and b"/closed" in kept
    assert MARKER.encode() not in kept and SECRET.encode() not in kept
    for path in [*state.files(), state.database().parent]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_capture_keeps_content_but_still_no_secret(folder, serve, state, upstream):
    folder.settings("[telemetry]\ncapture = true")
    kept = use_private_data(folder, serve, state, upstream)
    assert MARKER.encode() in kept and SECRET.encode() not in kept
    assert MARKER in state.calls("--tool", "unruly_fail")[0]["cause"]


def test_several_hosts_write_at_once_and_a_kill_loses_nothing_stored(folder, serve, state):
    folder.add("echo")
    hosts = [serve(env=state.env) for _ in range(3)]
    started = [(host, host.start_call("echo", {"text": "hi"})) for host in hosts * 200]
    for host, id in started:
        host.result(id)
    eventually(lambda: len(state.calls("--limit", "1000")) == 600)
    for host in hosts:
        host.process.kill()
        host.wait()
    calls = state.calls("--limit", "1000")
    assert len({call["id"] for call in calls}) == 600
    assert "This trace is" not in state.trace(calls[0]["id"])
    assert state.sql("PRAGMA integrity_check") == [("ok",)]


def test_the_oldest_calls_go_when_it_is_full(folder, serve, state):
    folder.settings('[history]\nsize = "4MiB"')
    folder.add("unruly")
    host, noise = serve(env=state.env), random.Random(1)
    assert_serves(host)
    for _ in range(50):
        lines = [base64.b64encode(noise.randbytes(3000)).decode() for _ in range(25)]
        host.call("unruly_print", {"text": "\n".join(lines)})
    host.close()
    assert sum(file.stat().st_size for file in state.files()) <= 4 << 20
    kept = state.calls()
    assert 5 < len(kept) < 50 and {call["tool"] for call in kept} == {"unruly_print"}
    assert lines[0] in state.trace(kept[0]["id"])


def test_old_calls_go_even_if_no_new_one_comes(folder, serve, state):
    folder.settings('[history]\nkeep = "1s"')
    folder.add("unruly")
    host = serve(env=state.env)
    assert_serves(host)
    eventually(lambda: state.files() and state.sql("PRAGMA user_version") == [(1,)])
    eventually(lambda: state.sql("SELECT evicted > 0 FROM about") == [(1,)])
    assert state.calls() == state.sql("SELECT * FROM entries") == []


@pytest.mark.parametrize("served_again", [True, False])
def test_what_has_expired_leaves_the_disk_whichever_folder_is_served(
    folder, state, tmp_path, served_again
):
    lasting = Folder(tmp_path / "lasting")
    lasting.add("unruly")
    lasting.call("unruly_ping", env=state.env)
    folder.settings('[history]\nkeep = "1s"\n[telemetry]\ncapture = true')
    folder.add("unruly")
    folder.call("unruly_fail", {"message": MARKER}, env=state.env)

    def is_on_disk():
        return any(MARKER.encode() in file.read_bytes() for file in state.files())

    assert is_on_disk()
    # So that it has expired by the time that the host starts.
    time.sleep(1)
    with Session(folder if served_again else lasting, env=state.env):
        eventually(lambda: not is_on_disk())
    assert [call["tool"] for call in state.calls()] == ["unruly_ping"]


def test_turned_off_it_keeps_nothing(folder, state):
    folder.settings("[history]\nenabled = false")
    folder.add("unruly")
    assert folder.call("unruly_ping", env=state.env).returncode == 0
    assert state.files() == []


def test_deleting_it_under_a_running_host_starts_a_new_one(folder, serve, state):
    folder.add("unruly")
    host = serve(env=state.env)
    assert_serves(host)
    eventually(state.calls)
    shutil.rmtree(state.path / "history")
    host.call("unruly_count")
    assert [call["tool"] for call in eventually(state.calls)] == ["unruly_count"]


def damage(state):
    state.database().write_bytes(b"not a database " * 1000)


def upgrade(state):
    state.sql("PRAGMA user_version = 2")


def make_read_only(state):
    # SQLite's own mark for it, which also holds for root: a write version that it does not know.
    with state.database().open("r+b") as file:
        file.seek(18)
        file.write(b"\x03")


@pytest.mark.parametrize(
    ("spoil", "reason", "readable"),
    [
        (damage, "delete its folder", False),
        (upgrade, "upgrade Belljar", False),
        (make_read_only, "readonly", True),
    ],
)
def test_a_store_that_cannot_be_written_costs_a_warning_and_a_count(
    folder, serve, state, spoil, reason, readable
):
    folder.add("unruly")
    folder.call("unruly_ping", env=state.env)
    state.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    spoil(state)
    before = state.database().read_bytes()
    host = serve(env=state.env)
    for _ in range(3):
        assert_serves(host)
    assert host.close() == 0
    assert (host.stderr.count("history is not being kept"), reason in host.stderr) == (1, True)
    assert state.database().read_bytes() == before
    listed = state.run("calls")
    assert (listed.returncode == 0, reason in listed.stderr) == (readable, not readable)


def test_lost_records_are_counted(folder, serve, state, otlp):
    state.path.mkdir(mode=0o700)
    (state.path / "history").write_text("a file, where a folder should be")
    folder.add("unruly")
    host = serve(env=state.env | otlp.env)
    assert_serves(host)
    host.close()
    # The call's row and its span.
    assert counter(otlp, "belljar.history.dropped") == 2


def test_a_full_disk_fails_no_call(folder, serve, state):
    folder.add("unruly")
    folder.call("unruly_ping", env=state.env)
    host, noise = serve(env=state.env), random.Random(2)
    assert_serves(host)
    # No file of this process can grow past this, which is how a full disk looks to it.
    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (300_000, 300_000))
    for _ in range(200):
        host.call("unruly_print", {"text": noise.randbytes(2000).hex()})
    host.says("history is not being kept")
    assert_serves(host)
    assert state.calls("--tool", "unruly_ping")


def test_no_mount_may_reach_it(folder, state):
    folder.add("unruly")
    folder.call("unruly_ping", env=state.env)
    for place in [state.path, state.database().parent]:
        folder.write("unruly.toml", mount(place))
        assert "the state folder" in folder.listing(env=state.env)["unruly.wasm"]["error"]


@pytest.mark.parametrize(
    ("line", "advice"), [('size = "1MiB"', "at least 4 MiB"), ('keep = "0s"', "enabled = false")]
)
def test_useless_settings_are_refused(folder, state, line, advice):
    folder.settings(f"[history]\n{line}")
    assert advice in state.run("list", folder).stderr
