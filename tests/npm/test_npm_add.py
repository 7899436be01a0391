"""`add`, `sync` and `remove` for npm servers."""

import json
import shutil
import tomllib

from npm_registry import files_of
from support import Folder, text

SAYS = "serve({ say: { description: 'Says %s', run: () => text([process.argv.slice(2), word]) } })"
WORDY = "import word from '@own/%s';\n" + SAYS


def test_add_pins_every_package_and_names_no_registry(added_sample):
    assert set(files_of(added_sample)) == {"sample.wasm", "sample.lock", "sample.toml"}
    manifest = tomllib.loads((added_sample / "sample.toml").read_text())
    assert manifest == {"source": "npm:@own/sample@1.0.0"}
    written = (added_sample / "sample.lock").read_text()
    lock = json.loads(written)
    assert lock["format"] == 1 and "127.0.0.1" not in written
    assert {it["name"] for it in lock["packages"].values()} == {
        "@own/sample",
        "@own/mini",
        "@own/late",
    }
    assert all(it["integrity"].startswith("sha512-") for it in lock["packages"].values())


def test_a_life_from_add_through_sync_and_update_to_remove(own, folder, tmp_path):
    own.publish("word", {"index.js": "module.exports = 'old'"})
    source = own.publish_server("life", WORDY % ("word", "one"), dependencies={"@own/word": "^1"})
    folder.write("life.toml", '# Ours.\n\n[limits]\nmemory = "128MiB"\n')
    added = json.loads(own.add(folder, source, "--json", "--", "--flag", "$${x}").stdout)
    assert (added["status"], added["tools"]) == ("added", ["life_say"])
    assert (folder / "life.toml").read_text().startswith("# Ours.\n")
    said = [["--flag", "${x}"], "old"]
    assert json.loads(folder.call("life_say").stdout) == said

    # Newer releases change nothing for a teammate, who has only the manifest and the lock.
    own.publish("word", {"index.js": "module.exports = 'new'"}, "1.1.0")
    own.publish_server(
        "life", WORDY % ("word", "two"), version="2.0.0", dependencies={"@own/word": "^1"}
    )
    theirs = Folder(tmp_path / "theirs")
    for name in ["life.toml", "life.lock"]:
        shutil.copy(folder / name, theirs / name)
    assert own.run("sync", theirs).stdout == "fetched  life\n"
    assert json.loads(theirs.call("life_say").stdout) == said
    assert own.run("sync", theirs, env={"PATH": ""}).stdout == "current  life\n"

    shown = own.refusal(folder, source)
    for words in ["Says one", "Says two", "package @own/word", "1.1.0", "--yes"]:
        assert words in shown
    assert json.loads(own.add(folder, source, "--yes", "--json").stdout)["status"] == "replaced"
    assert json.loads(folder.call("life_say").stdout) == [said[0], "new"]
    assert json.loads(own.add(folder, source, "--json").stdout)["status"] == "unchanged"

    # The teammate pulls the update, and is told to build it.
    for name in ["life.toml", "life.lock"]:
        shutil.copy(folder / name, theirs / name)
    assert "belljar sync" in json.dumps(theirs.listing()["life.wasm"])
    assert own.run("sync", theirs).stdout == "fetched  life\n"
    assert json.loads(theirs.call("life_say").stdout) == [said[0], "new"]

    assert own.run("remove", folder, "life", "--yes").returncode == 0
    assert files_of(folder) == {}


def test_sync_refuses_what_the_lock_does_not_pin(own, sample, folder):
    (folder / "sample.wasm").unlink()
    pinned = (folder / "sample.lock").read_text()
    packages = json.loads(pinned)["packages"]
    mini, late = (packages[f"node_modules/@own/{it}"]["integrity"] for it in ["mini", "late"])
    for lock, words in [
        (pinned.replace(mini, late), "integrity hash"),
        (pinned.replace(mini, "sha1-" + "A" * 27 + "="), "integrity hash"),
        (pinned[:100], "sample.lock"),
        (pinned.replace('"1.0.0"', '"1.0.1"'), "belljar add"),
        (None, "belljar add"),
    ]:
        folder.write("sample.lock", lock) if lock else (folder / "sample.lock").unlink()
        synced = own.run("sync", folder)
        assert synced.returncode == 1 and words in synced.stdout
        assert not (folder / "sample.wasm").exists()


def test_one_of_several_programs_is_chosen_with_bin(own, folder, serve):
    script = """const { serve, text } = require("@own/mini");
        if (require.main === module) serve({ where: () => text(__filename) });"""
    programs = {"one": "main.js", "two": "bin/two.cjs"}
    source = own.publish_server("pair", "", {"bin/two.cjs": script}, bin=programs)
    assert "pass --bin with one of: one, two" in own.refusal(folder, source)
    assert "no program named three" in own.refusal(folder, source, "--bin", "three")
    own.add(folder, source, "--bin", "two", "--name", "second")
    assert text(serve().call("second_where")) == "/pkg/node_modules/@own/pair/bin/two.cjs"
    assert "Already had" in own.add(folder, source, "--name", "second").stdout


def test_no_writable_mount_may_hold_a_lock(sample, folder, tmp_path):
    (tmp_path / "data").mkdir()
    moved = (folder / "sample.lock").rename(tmp_path / "data/sample.lock")
    (folder / "sample.lock").symlink_to(moved)
    sample('[[mount]]\nhost = "../data"\nguest = "/data"\nwrite = true\n')
    assert "contains a lock" in folder.listing()["sample.wasm"]["error"]
