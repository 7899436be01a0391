"""A file that is being written gives no rights."""

import time

import pytest
from support import error_type, eventually, text
from support.unruly import allow
from support.wat import constant

HIDDEN = '[env]\nA = "1"\n[tools.panic]\nhidden = true\n'


@pytest.mark.parametrize(
    "partial", ["", '[env]\nA = "1"\n', '[env]\nA = "1"\n[tools.panic]\n', None]
)
def test_a_hidden_tool_stays_hidden_while_its_manifest_is_rewritten(folder, serve, partial):
    folder.add("unruly", HIDDEN)
    host, manifest = serve(), folder / "unruly.toml"
    assert "unruly_panic" not in host.tools()
    # Written again and again, so that it never settles however slow the machine is.
    for _ in range(15):
        if partial is None:
            manifest.write_text(HIDDEN)
            manifest.unlink()
        else:
            manifest.write_text(partial)
        time.sleep(0.1)
        tools = host.tools()
        assert "unruly_ping" in tools and "unruly_panic" not in tools
    manifest.write_text('[env]\nA = "1"\n')
    eventually(lambda: "unruly_panic" in host.tools())


def test_a_pin_holds_while_its_manifest_is_empty(folder, serve):
    folder.write("tool.toml", f'sha256 = "{"0" * 64}"')
    folder.write("tool.wasm", constant(1))
    host = serve()
    assert host.tools() == {}
    for _ in range(15):
        (folder / "tool.toml").write_text("")
        time.sleep(0.1)
        assert host.tools() == {}


def test_an_edit_that_only_takes_rights_away_does_not_wait_to_settle(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url))
    host = serve()

    def is_denied():
        (folder / "unruly.toml").write_text("# Nothing.\n")
        return error_type(host.call("unruly_fetch", {"url": upstream.url})) == "denied"

    assert error_type(host.call("unruly_fetch", {"url": upstream.url})) is None
    eventually(is_denied)


def test_an_empty_secret_is_an_error_that_names_its_file(folder, upstream):
    folder.write("key", "\n")
    folder.add("unruly", allow(upstream.url, 'headers = { Authorization = "Bearer ${file:key}" }'))
    error = folder.listing()["unruly.wasm"]["error"]
    assert "key is empty" in error


def test_only_credentials_are_redacted_and_never_word_by_word(folder, serve, upstream):
    headers = (
        'headers = { User-Agent = "weather tool", Accept = "text/plain", X-Note = "secret sauce", '
        'Authorization = "SSWS 0123-token" }'
    )
    folder.add("unruly", allow(upstream.url, headers))
    host = serve()
    said = "weather tool, tool, text/plain, sauce, secret sauce, 0123-token"
    result = host.call("unruly_fail", {"message": said})
    assert text(result) == "weather tool, tool, text/plain, sauce, [redacted], [redacted]"
    straddling = host.call("unruly_fail", {"message": "x" * 16_378 + "0123-token"})
    assert "0123" not in text(straddling)


def test_a_new_file_under_the_manifests_name_settles_too(folder, serve):
    folder.add("unruly", HIDDEN)
    host, manifest = serve(), folder / "unruly.toml"
    assert "unruly_panic" not in host.tools()
    for number in range(15):
        manifest.rename(folder / f".backup{number}")
        manifest.write_text('[env]\nA = "1"\n')
        time.sleep(0.1)
        assert "unruly_panic" not in host.tools()
