"""The live folder: changes take effect, and a bad change never widens a grant."""

import hashlib
import os

import pytest
from support import ERAS, LEGACY, MODERN, component, error_type, eventually, text, wat
from support.unruly import allow, assert_serves, limits, succeeds

CHANGED = "notifications/tools/list_changed"


def answer(host, tool="number_run"):
    """What a `wat.constant` tool returns, or `None` if there is no such tool."""
    result = host.reply(host.start_call(tool)).get("result", {})
    return result.get("structuredContent", {}).get("result")


def pin(content):
    return f'sha256 = "{hashlib.sha256(content).hexdigest()}"'


@pytest.fixture
def host(folder, serve):
    folder.write("number.wasm", wat.constant(1))
    host = serve()
    assert answer(host) == 1
    return host


@pytest.mark.parametrize("era", ERAS)
def test_clients_hear_of_additions_and_deletions(folder, serve, era):
    host = serve(era=era)
    assert host.tools() == {}
    if era == MODERN:
        host.start("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        host.hear("notifications/subscriptions/acknowledged")

    echo = folder.add("echo")
    host.hear(CHANGED)
    assert list(host.tools()) == ["echo"]

    heard = len(host.heard(CHANGED))
    echo.unlink()
    eventually(lambda: len(host.heard(CHANGED)) > heard)
    assert host.tools() == {}


def test_a_modern_client_that_did_not_subscribe_hears_nothing(folder, host):
    folder.add("echo")
    eventually(lambda: "echo" in host.tools())
    assert host.heard(CHANGED) == []


def test_replacing_and_renaming_take_effect(folder, host):
    folder.write("number.wasm", wat.constant(2))
    eventually(lambda: answer(host) == 2)
    (folder / "number.wasm").rename(folder / "figure.wasm")
    eventually(lambda: list(host.tools()) == ["figure_run"])
    assert answer(host, "figure_run") == 2


def test_a_rewrite_that_keeps_size_and_date_is_noticed(folder, host):
    path = folder / "number.wasm"
    before = path.stat()
    path.write_bytes(wat.constant(2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    eventually(lambda: answer(host) == 2)


def test_a_config_map_style_link_swap_is_noticed(folder, serve):
    def publish(version):
        (folder / f"..{version}").mkdir()
        (folder / f"..{version}/number.wasm").write_bytes(wat.constant(version))
        (folder / "..next").symlink_to(f"..{version}")
        (folder / "..next").rename(folder / "..data")

    publish(1)
    (folder / "number.wasm").symlink_to("..data/number.wasm")
    host = serve()
    assert answer(host) == 1
    publish(2)
    eventually(lambda: answer(host) == 2)


def test_a_call_in_flight_finishes_on_the_old_version(folder, serve, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.add("unruly", allow(upstream.url))
    host = serve()
    held = host.start_call("unruly_follow", {"url": f"{upstream.url}/held"})
    eventually(lambda: upstream.requests)
    folder.write("unruly.wasm", wat.constant(2))
    eventually(lambda: answer(host, "unruly_run") == 2)
    upstream.released.set()
    assert text(host.result(held)) == "ok"


def test_a_broken_replacement_leaves_the_old_bytes_under_the_new_grants(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url))
    host = serve()
    succeeds(host, "fetch", url=upstream.url)
    folder.write("unruly.wasm", component("unruly").read_bytes()[:5000])
    host.says("unruly.wasm", "truncated")
    succeeds(host, "fetch", url=upstream.url)

    (folder / "unruly.toml").unlink()
    eventually(lambda: error_type(host.call("unruly_fetch", {"url": upstream.url})) == "denied")
    assert_serves(host)


def test_an_invalid_manifest_takes_its_component_out_until_mended(folder, host):
    folder.write("number.toml", "[[htpt]]")
    eventually(lambda: host.tools() == {})
    assert answer(host) is None
    host.says("number.toml", "htpt")
    folder.write("number.toml", "prefix = 'mended'")
    eventually(lambda: answer(host, "mended_run") == 1)


def test_a_pin_refuses_other_bytes_at_start_up(folder):
    folder.write("number.toml", pin(wat.constant(1)))
    folder.write("number.wasm", wat.constant(2))
    number = folder.listing()["number.wasm"]
    assert number["state"] == "failed"
    assert hashlib.sha256(wat.constant(2)).hexdigest() in number["error"]


def test_pinned_bytes_serve_until_the_pin_follows_the_file(folder, serve):
    folder.write("number.toml", pin(wat.constant(1)))
    folder.write("number.wasm", wat.constant(1))
    host = serve()
    assert answer(host) == 1
    folder.write("number.wasm", wat.constant(2))
    host.says("sha256")
    assert answer(host) == 1
    folder.write("number.toml", pin(wat.constant(2)))
    eventually(lambda: answer(host) == 2)


def test_loaded_bytes_stop_serving_when_the_pin_moves_first(folder, host):
    folder.write("number.toml", pin(wat.constant(2)))
    eventually(lambda: answer(host) is None)
    folder.write("number.wasm", wat.constant(2))
    eventually(lambda: answer(host) == 2)


def test_an_incompatible_schema_is_warned_of(folder, host):
    folder.write("number.wasm", wat.taking('"count" u8'))
    host.says("number_run", "schema")


def test_a_running_tool_keeps_its_name_in_a_clash(folder, host):
    folder.write("aaa.toml", "prefix = 'number'")
    folder.write("aaa.wasm", wat.constant(2))
    host.says("aaa.wasm", "number.wasm", "prefix")
    assert answer(host) == 1


def test_changed_settings_apply_to_loaded_tools(folder, serve):
    folder.add("unruly")
    host = serve(era=LEGACY)
    succeeds(host, "output", bytes=5000)
    folder.settings(limits(output="1KiB"))
    eventually(lambda: error_type(host.call("unruly_output", {"bytes": 5000})) == "output_limit")


def test_a_folder_that_goes_and_comes_back_serves_again(folder, host, tmp_path):
    folder.path.rename(tmp_path / "old")
    folder.path.mkdir()
    folder.write("number.wasm", wat.constant(2))
    eventually(lambda: answer(host) == 2)
