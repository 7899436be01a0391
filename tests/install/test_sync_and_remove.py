"""`belljar sync` and `belljar remove`."""

import json
from pathlib import Path

import pytest
from install_checks import ONE, TWO, add, at_a_terminal, contents, sha256, succeeded
from support import Folder, Reply, Upstream, belljar


def pin(folder: Folder, stem: str, source: str, content: bytes) -> None:
    grants = '[env]\nKEY = "${UNSET_HERE}"\n'
    folder.write(f"{stem}.toml", f'source = "{source}"\nsha256 = "{sha256(content)}"\n{grants}')


def sync(folder: Folder) -> tuple[int, dict[str, str]]:
    outcome = belljar("sync", "--dir", folder.path, "--json")
    components = json.loads(outcome.stdout)["components"]
    return outcome.returncode, {it["name"]: it["status"] for it in components}


def test_sync_fetches_each_pin_once_and_writes_no_manifest(
    folder: Folder, download: Path, upstream: Upstream
) -> None:
    upstream.routes["/two.wasm"] = Reply(TWO)
    pin(folder, "near", f"../{download.name}", ONE)
    pin(folder, "far", f"{upstream.url}/two.wasm", TWO)
    folder.write("own.toml", "")
    folder.settings('total_memory = "2GiB"')
    manifests = contents(folder)

    assert sync(folder) == (0, {"far": "fetched", "near": "fetched", "own": "skipped"})
    assert sync(folder) == (0, {"far": "current", "near": "current", "own": "skipped"})
    assert contents(folder) == manifests | {"near.wasm": ONE, "far.wasm": TWO}
    assert len(upstream.requests) == 1


def test_sync_follows_a_pin_that_moved(folder: Folder, download: Path) -> None:
    folder.write("counter.wasm", TWO)
    pin(folder, "counter", str(download), ONE)
    assert "fetched  counter" in succeeded(belljar("sync", folder.path))
    assert (folder / "counter.wasm").read_bytes() == ONE


def test_sync_refuses_what_is_not_pinned_and_goes_on(folder: Folder, download: Path) -> None:
    pin(folder, "altered", str(download), TWO)
    folder.write("altered.wasm", b"an older one")
    folder.write("broken.toml", "[env")
    folder.write("floating.toml", f'source = "{download}"')
    pin(folder, "good", str(download), ONE)
    before = contents(folder)

    failed = dict.fromkeys(["altered", "broken", "floating"], "failed")
    assert sync(folder) == (1, failed | {"good": "fetched"})
    assert contents(folder) == before | {"good.wasm": ONE}
    assert f"pins {sha256(TWO)}" in belljar("sync", folder.path).stdout


def test_sync_names_a_missing_folder(tmp_path: Path) -> None:
    outcome = belljar("sync", cwd=tmp_path)
    assert outcome.returncode == 1
    assert "tools" in outcome.stderr


def test_remove_undoes_add(folder: Folder, download: Path) -> None:
    succeeded(add(folder, download))
    download.write_bytes(TWO)
    succeeded(add(folder, download, "--yes"))
    succeeded(belljar("remove", "counter.wasm", "--dir", folder.path))
    assert contents(folder) == {}


@pytest.fixture
def edited(folder: Folder, download: Path) -> Folder:
    succeeded(add(folder, download))
    folder.write("counter.toml", (folder / "counter.toml").read_text() + "# Reviewed.\n")
    return folder


def test_a_script_keeps_an_edited_manifest_unless_it_says_yes(edited: Folder) -> None:
    assert "Kept" in succeeded(belljar("remove", "counter", "--dir", edited.path))
    assert contents(edited).keys() == {"counter.toml"}
    succeeded(belljar("remove", "counter", "--dir", edited.path, "--yes"))
    assert contents(edited) == {}


@pytest.mark.parametrize(("typed", "left"), [("y\n", set()), ("n\n", {"counter.toml"})], ids="yn")
def test_a_terminal_is_asked_about_an_edited_manifest(
    edited: Folder, typed: str, left: set[str]
) -> None:
    code, screen = at_a_terminal("remove", "counter", "--dir", edited.path, typed=typed)
    assert "[y/N]" in screen
    assert (code, contents(edited).keys()) == (0, left)


@pytest.mark.parametrize("name", ["absent", "../counter", "belljar"])
def test_remove_touches_only_the_folder_s_components(
    folder: Folder, download: Path, name: str
) -> None:
    folder.settings("")
    assert belljar("remove", name, "--dir", folder.path, "--yes").returncode == 1
    assert contents(download.parent).keys() == {"counter.wasm", "tools/belljar.toml"}
