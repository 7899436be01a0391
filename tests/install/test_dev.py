"""`belljar dev`, on a project that builds in no time."""

import json
import os
import signal
import time

import pytest
from install_checks import ONE, TWO, contents, manifest, succeeded
from support import Folder, belljar, eventually, run
from support.dev import Dev, quick_project
from support.wat import constant

# Several of its looks. A slow machine makes a test that waits this long weaker, but never fails it.
QUIET_SECONDS = 1.5
HELD = "touch ../started; until [ -e ../go ]; do sleep 0.05; done\n"


@pytest.fixture
def project(tmp_path):
    return quick_project(tmp_path / "project")


@pytest.fixture
def dev(project):
    with Dev("project", cwd=project.parent) as running:
        assert running.next_build()["state"] == "built"
        yield running


def serves(dev, number):
    def answer():
        said = dev.call("counter_run")
        return said.startswith("{") and json.loads(json.loads(said)["structured"])["result"]

    eventually(lambda: answer() == number)


def stays_idle(dev):
    time.sleep(QUIET_SECONDS)
    assert dev.printed[dev.seen + 1 :] == []


def in_place(file, content):
    file.write_bytes(content)


def by_renaming_a_draft(file, content):
    draft = file.with_name("code.bin___jb_tmp___")
    draft.write_bytes(content)
    draft.replace(file)


def by_moving_the_old_away(file, content):
    backup = file.replace(file.with_name("code.bin~"))
    file.write_bytes(content)
    backup.unlink()


def with_an_old_time(file, content):
    times = file.stat()
    file.write_bytes(content)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_each_way_of_saving_is_served_here_and_by_other_hosts(dev, project, serve):
    other = serve()
    ways = [in_place, by_renaming_a_draft, by_moving_the_old_away, with_an_old_time]
    for number, save in enumerate(ways, 2):
        save(project / "code.bin", constant(number))
        serves(dev, number)
    eventually(lambda: other.call("counter_run")["structuredContent"] == {"result": 5})
    dev.says("building, since project/code.bin changed")


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("steps.sh", b"echo 'line 3: oops' >&2; exit 1", "`make` ended with exit status: 2"),
        ("code.bin", ONE[:-9], "project/counter.wasm does not load"),
        ("counter.toml", b"[env", "project/counter.toml"),
        ("Makefile", b"all:\n", "it has no rule for NAME.wasm"),
    ],
    ids=["command", "component", "manifest", "makefile"],
)
def test_the_last_good_build_serves_until_the_next(dev, project, folder, file, content, said):
    path, installed = project / file, contents(folder)
    good = path.read_bytes() if path.exists() else b""
    Folder(project).write(file, content)
    assert said in dev.next_build()["error"]
    dev.says(said)
    assert contents(folder) == installed
    serves(dev, 1)
    path.write_bytes(good)
    (project / "code.bin").write_bytes(TWO)
    serves(dev, 2)


def test_a_builds_output_is_bounded_and_cannot_drive_the_terminal(dev, project):
    steps = r"seq 2000; printf '\033[31mred\033[0m \007\377\n'; exit 1"
    Folder(project).write("steps.sh", steps)
    lines = dev.next_build()["output"].splitlines()
    assert len(lines) == 500 and "2000" in lines
    assert "\x1b" not in dev.says("| red \\u{7}\ufffd")


def test_a_save_during_a_build_is_built_next(dev, project):
    Folder(project).write("steps.sh", HELD)
    eventually((project.parent / "started").exists)
    Folder(project).write("code.bin", TWO)
    (project.parent / "go").touch()
    assert [dev.next_build()["changed"] for _ in range(2)] == [
        ["project/steps.sh"],
        ["project/code.bin"],
    ]
    serves(dev, 2)


def test_outputs_and_editors_files_start_no_build(project):
    (project / ".gitignore").write_text("/out/\n")
    (project / "version.py").write_text("1\n")
    outputs = "out/a target/a node_modules/a pkg/__pycache__/a .venv/a Cargo.lock package-lock.json"
    steps = f"for it in {outputs}; do mkdir -p $(dirname $it); echo $$ > $it; done\n"
    (project / "steps.sh").write_text(steps + "echo 1 > .version; mv .version version.py\n")
    # From inside, so that the tools folder is in the project too.
    with Dev(cwd=project) as dev:
        assert dev.next_build()["state"] == "built"
        for name in [".code.bin.swp", "code.bin~", "#code.bin#", "4913", "dev.log"]:
            (project / name).write_text("draft")
        (project / ".#code.bin").symlink_to("nowhere")
        stays_idle(dev)
        assert (project / "tools/counter.wasm").read_bytes() == ONE


def is_running(process_id):
    return run("ps", "-o", "stat=", "-p", process_id).stdout.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_ends_all_that_the_build_started(dev, project, folder, stop):
    steps = "trap '' TERM INT HUP; sleep 300 & echo $$ $! > ../.ids; mv ../.ids ../ids; wait"
    Folder(project).write("steps.sh", steps)
    eventually((project.parent / "ids").exists)
    started = (project.parent / "ids").read_text().split()
    assert all(map(is_running, started))
    dev.process.send_signal(stop)
    assert dev.wait() == 0
    eventually(lambda: not any(map(is_running, started)))
    assert (folder / "counter.wasm").read_bytes() == ONE


def test_the_projects_grants_apply_until_the_copy_is_edited(project, folder):
    def saved(text):
        Folder(project).write("counter.toml", text)
        assert dev.next_build()["state"] == "built"
        return manifest(folder, "counter").get("env")

    (project / "counter.toml").write_text("# Ours.\n\n[env]\nA = '1'\n")
    with Dev("project", cwd=project.parent) as dev:
        dev.next_build()
        assert manifest(folder, "counter")["env"] == {"A": "1"}
        assert saved("\ufeff# Ours.\r\nprefix = 'counter'\r\n[env]\r\nA = '2'\r\n") == {"A": "2"}
        assert saved("") is None
        (project / "counter.wasm").write_bytes(TWO)
        succeeded(belljar("add", "project/counter.wasm", "--yes", cwd=project.parent))
        assert saved("[env]\nA = '3'\n") == {"A": "3"}
        assert dev.stderr.count("| sh steps.sh") == 1

        succeeded(belljar("grant", "counter", "--env", "B=4", cwd=project.parent))
        assert saved("") == {"A": "3", "B": "4"}
        dev.says("tools/counter.toml was edited")
        for name in ["counter.toml", "counter.wasm"]:
            (folder / name).unlink()
        assert saved("[env]\nA = '5'\n") == {"A": "5"}


def test_the_copy_of_a_private_manifest_is_private(project, folder):
    (project / "counter.toml").write_text("[env]\nKEY = { secret = 'spelled-out' }\n")
    (project / "counter.toml").chmod(0o600)
    with Dev("project", cwd=project.parent) as dev:
        assert dev.next_build()["state"] == "built"
        serves(dev, 1)
    assert (folder / "counter.toml").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("how", ["added", "copied"])
def test_another_component_of_that_name_is_not_replaced(project, folder, download, how):
    download.write_bytes(TWO)
    if how == "added":
        succeeded(belljar("add", download, "--dir", folder.path))
    else:
        folder.write("counter.wasm", TWO)
    before = contents(folder)
    with Dev("project", cwd=project.parent) as dev:
        assert "`belljar add project/counter.wasm`" in dev.next_build()["error"]
        assert contents(folder) == before
        succeeded(belljar("add", "project/counter.wasm", "--yes", cwd=project.parent))
        (project / "code.bin").write_bytes(constant(3))
        serves(dev, 3)


def test_a_missing_build_program_is_named(project):
    with Dev("project", cwd=project.parent, env={"PATH": project}) as dev:
        assert "cannot run `make`" in dev.next_build()["error"]


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [([], "belljar new"), (["absent"], "belljar new"), (["project", "--dir", "project"], "--dir")],
)
def test_a_wrong_folder_is_refused(project, arguments, remedy):
    outcome = belljar("dev", *arguments, "--port", "0", cwd=project.parent)
    assert outcome.returncode == 1 and remedy in outcome.stderr
    assert list(project.parent.iterdir()) == [project]
