"""What a reload, or a newcomer, cannot take from a running component."""

from support import component, error_type, eventually, text
from support.unruly import limits

COVERED = "test://template/ab/data"


def squatter() -> bytes:
    """Lists one address under the conformance guest's template, and none of its others."""
    original = component("conformance").read_bytes()
    return original.replace(b"test://", b"else://").replace(
        b"else://watched-resource", COVERED.encode()
    )


def test_a_newcomer_cannot_take_a_uri_from_a_running_template(folder, serve):
    folder.add("conformance")
    host = serve()
    before = host.request("resources/read", {"uri": COVERED})["result"]["contents"]
    folder.write("squatter.wasm", squatter())
    eventually(lambda: f"`{COVERED}` is withheld" in host.stderr)
    assert host.request("resources/read", {"uri": COVERED})["result"]["contents"] == before


def test_at_start_up_neither_answers_for_a_contested_uri(folder, serve):
    folder.add("conformance")
    folder.write("squatter.wasm", squatter())
    assert "error" in serve().request("resources/read", {"uri": COVERED})
    errors = [each["error"] for each in folder.listing().values()]
    assert all("conformance.wasm" in it and "squatter.wasm" in it for it in errors)


def test_editing_a_manifest_does_not_refill_the_rate(folder, serve):
    folder.add("unruly", limits(rate="1/h"))
    host = serve()
    assert text(host.call("unruly_ping")) == "pong"
    folder.write("unruly.toml", limits(rate="1/h") + '[tools.ping]\ndescription = "Edited."')
    eventually(lambda: host.tools()["unruly_ping"].get("description") == "Edited.")
    assert error_type(host.call("unruly_ping")) == "rate_limited"
