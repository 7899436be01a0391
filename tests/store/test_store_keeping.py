"""What a store keeps, for whom, and through what."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from store_support import does, fails, place
from support import Folder, Session, belljar, component, error_type, eventually, text
from support.wat import assemble


def test_200_increments_from_two_hosts_give_200(keeper, serve):
    hosts = [keeper(), serve()]
    assert [does(host, "get", key="n") for host in hosts] == ["null", "null"]
    calls = [(it, it.start_call("keeper_count", {"key": "n"})) for _ in range(100) for it in hosts]
    assert sorted(int(text(host.result(id))) for host, id in calls) == list(range(1, 201))
    assert [does(host, "get", key="n") for host in hosts] == ["200", "200"]


def test_concurrent_updates_from_two_hosts_lose_none(keeper, serve):
    hosts = [keeper(), serve()] * 20
    ids = [it.start_call("keeper_append", {"key": "l", "item": n}) for n, it in enumerate(hosts)]
    assert {error_type(host.result(id)) for host, id in zip(hosts, ids, strict=True)} == {None}
    assert sorted(json.loads(does(hosts[0], "get", key="l"))) == list(range(40))


def test_an_acknowledged_increment_survives_kill_9(keeper, serve):
    host, sent = keeper(), 0
    for awaited in [0, 7, 30]:
        ids = [host.start_call("keeper_count", {"key": "n"}) for _ in range(60)]
        host.result(ids[awaited])
        host.process.kill()
        host.wait()
        acknowledged = max(
            int(text(it["result"])) for it in host.replies.values() if it["id"] in ids
        )
        host, sent = serve(), sent + len(ids)
        assert acknowledged <= int(does(host, "get", key="n")) <= sent


def test_keys_are_any_text_and_come_in_pages(keeper):
    host, odd = keeper(), ["", "a\0b", "a\0c", "é'--", "A"]
    for key in odd:
        does(host, "set", key=key, text=key)
    assert [json.loads(does(host, "get", key=key)) for key in odd] == odd
    does(host, "fill", count=1000, size=0, **{"from": 0})
    does(host, "fill", count=1000, size=2, **{"from": 995})
    assert does(host, "keys").split(" ") == sorted(odd + [str(n) for n in range(1995)])
    sizes = does(host, "sizes", keys=["1", "none", "999"], delete=True)
    assert json.loads(sizes) == [["1", 0], ["none", None], ["999", 2]]
    assert does(host, "get", key="999") == "null"


def test_the_first_draft_works_and_buckets_are_apart(keeper):
    host = keeper()
    for bucket, count in [("", 2), ("other", 2), ("", 4), ("default", 2)]:
        found = json.loads(does(host, "first_draft", bucket=bucket))
        assert found == [[0, 255], [None, ["c", []]], count, ["a", "n"], None, [True, False]]
    assert does(host, "count", key="n") == "3"


@pytest.mark.parametrize(
    "pair", ["(option (tuple string (list u8)))", "(tuple string (option (list u8)))"]
)
def test_both_forms_of_the_second_draft_link(folder, pair):
    source = f"""(component
        (import "wasi:keyvalue/store@0.2.0-draft2" (instance $store
            (export "bucket" (type (sub resource)))
            (type $e (variant (case "no-such-store") (case "access-denied") (case "other" string)))
            (export "error" (type (eq $e)))))
        (alias export $store "bucket" (type $bucket))
        (alias export $store "error" (type $error))
        (import "wasi:keyvalue/batch@0.2.0-draft2" (instance
            (export "get-many" (func (param "bucket" (borrow $bucket)) (param "keys" (list string))
                (result (result (list {pair}) (error $error)))))))
        (core module $module (func (export "run") (result i32) i32.const 7))
        (core instance $core (instantiate $module))
        (func (export "run") (result s32) (canon lift (core func $core "run"))))"""
    folder.write("batch.wasm", assemble(source))
    called = folder.call("batch_run")
    assert "7" in called.stdout, called.stderr


def test_no_other_component_or_folder_sees_it(keeper, folder, tmp_path):
    folder.add("keeper", "[store]\n", stem="twin")
    host, other = keeper(), Folder(tmp_path / "other")
    does(host, "set", key="k", text="mine")
    other.add("keeper", "[store]\n")
    with Session(other) as elsewhere:
        assert does(host, "keys", stem="twin") == does(elsewhere, "keys") == ""
    (tmp_path / "link").symlink_to(folder.path)
    assert "mine" in Folder(tmp_path / "link").call("keeper_get", {"key": "k"}).stdout
    assert place(folder).parent.stat().st_mode & 0o077 == 0
    assert not place(other).exists(), "reading makes no file"


def test_an_update_a_revocation_and_the_end_of_history_keep_it(keeper, folder, serve, tmp_path):
    does(keeper(), "count", key="n")
    # A custom section makes other bytes of it.
    (tmp_path / "keeper.wasm").write_bytes(component("keeper").read_bytes() + b"\0\2\1x")
    assert belljar("add", tmp_path / "keeper.wasm", "--dir", folder.path, "--yes").returncode == 0
    for flags in [["--revoke"], []]:
        assert belljar("grant", "keeper", "--store", *flags, "--dir", folder.path).returncode == 0
    folder.settings("[history]\nenabled = false\n")
    assert does(serve(), "count", key="n") == "2"


def test_remove_sets_it_aside_where_it_can_be_had_back(keeper, folder):
    host = keeper()
    does(host, "count", key="n", by=41)
    removed = belljar("remove", "keeper", "--dir", folder.path, "--yes", "--json")
    moved = json.loads(removed.stdout)["store"]
    folder.add("keeper", "[store]\n")
    assert moved["from"] == str(place(folder))

    def read():
        return host.reply(host.start_call("keeper_get", {"key": "n"})).get("result")

    assert text(eventually(read)) == "null"
    Path(moved["to"]).rename(moved["from"])
    assert text(eventually(read)) == "41"
    assert "Its store is now in" in belljar("remove", "keeper", "--dir", folder.path).stdout


def test_a_store_that_is_locked_holds_up_nothing_else(keeper, folder):
    folder.add("keeper", "[store]\n", stem="twin")
    host = keeper()
    does(host, "count", key="n")
    with closing(sqlite3.connect(place(folder) / "store.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = [host.start_call("keeper_count", {"key": "n"}) for _ in range(20)]
        assert does(host, "count", stem="twin", key="n") == "1"
        assert "keeper_count" in host.tools() and not host.replies.keys() & set(waiting)
    assert max(int(text(host.result(id))) for id in waiting) == 21


@pytest.mark.parametrize("harm", ["damaged", "newer"])
def test_a_store_that_cannot_be_used_is_left_as_it_is(keeper, folder, harm):
    host = keeper()
    does(host, "count", key="n")
    host.close()
    file = place(folder) / "store.sqlite"
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute("PRAGMA user_version = 2")
    if harm == "damaged":
        file.write_bytes(b"not a database" * 100)
    before, host = file.read_bytes(), keeper()
    assert str(file.parent) not in fails(host, "tool_error", "count", key="n")
    host.says(str(file.parent), "move it away" if harm == "damaged" else "upgrade Belljar")
    assert file.read_bytes() == before
    shutil.rmtree(file.parent)
    assert does(host, "count", key="n") == "1"
