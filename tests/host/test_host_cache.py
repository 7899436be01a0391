"""The compile cache saves time, and nothing that happens to it costs more than time."""

import pytest
from support import eventually, wat
from support.usage import MIB, allocated


@pytest.fixture
def cache(folder, tmp_path):
    folder.write("number.wasm", wat.constant(1))
    return tmp_path / "cache"


def entries(cache):
    return [path for path in cache.rglob("*") if path.is_file() and path.stat().st_size]


def assert_answers(host, expected=1):
    assert host.call("number_run")["structuredContent"] == {"result": expected}
    assert host.close() == 0


def test_the_cache_is_private_and_reused(cache, serve):
    env = {"BELLJAR_CACHE_DIR": cache}
    assert_answers(serve(env=env, umask=0))
    [entry] = entries(cache)
    assert entry.parent.stat().st_mode & 0o077 == 0
    written = entry.stat().st_ino
    assert_answers(serve(env=env))
    assert entry.stat().st_ino == written


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:4096] + bytes(64) + whole[4160:],
    ],
    ids=["emptied", "cut short", "code overwritten"],
)
def test_a_damaged_entry_is_recompiled(cache, serve, damage):
    env = {"BELLJAR_CACHE_DIR": cache}
    assert_answers(serve(env=env))
    [entry] = entries(cache)
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert_answers(serve(env=env))
    assert [entry.read_bytes() for entry in entries(cache)] == [whole]


def test_a_cache_that_others_can_write_to_is_not_trusted(folder, cache, serve):
    env = {"BELLJAR_CACHE_DIR": cache}
    assert_answers(serve(env=env))
    [first] = entries(cache)
    folder.write("number.wasm", wat.constant(2))
    assert_answers(serve(env=env), 2)
    [second] = set(entries(cache)) - {first}
    second.write_bytes(first.read_bytes())
    for place in {cache, second.parent, second}:
        place.chmod(0o777)
    assert_answers(serve(env=env), 2)


def test_a_cache_that_cannot_be_written_only_costs_time(cache, serve):
    cache.write_text("a file, where a folder should be")
    assert_answers(serve(env={"BELLJAR_CACHE_DIR": cache / "inside"}))


def test_several_hosts_fill_one_cache_at_once(cache, serve):
    for host in [serve(env={"BELLJAR_CACHE_DIR": cache}) for _ in range(4)]:
        assert_answers(host)
    assert len(entries(cache)) == 1


def test_the_memory_that_loading_took_is_given_back(folder, cache, serve):
    host = serve()
    assert host.tools()
    before = allocated(host)
    assert host.close() == 0
    size = 48 * MIB
    length = bytes((size >> shift) & 0x7F | (0x80 if shift < 21 else 0) for shift in (0, 7, 14, 21))
    folder.write("number.wasm", wat.constant(1) + b"\0" + length + b"\x01x".ljust(size, b"\0"))
    assert_answers(serve())
    host = serve()
    assert host.tools()
    eventually(lambda: allocated(host) < before + size // 2)
