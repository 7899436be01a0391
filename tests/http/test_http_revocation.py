"""Streams and sessions last only as long as the token and the patterns that opened them."""

import pytest
from http_client import ALICE, BOB, Client, callers, ready
from support import ERAS, LEGACY, eventually

CHANGED = b"notifications/tools/list_changed"


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(
    "settings",
    [callers().replace(BOB, "new-0123456789abcdef"), callers(bob='tools = ["echo"]')],
    ids=["token", "patterns"],
)
def test_a_stream_ends_with_its_caller_s_rights(folder, serve_http, era, settings):
    folder.settings(callers())
    host = ready(serve_http())
    kept, lost = (Client(host.base, token).speaking(era) for token in (ALICE, BOB))
    kept_stream, lost_stream = kept.listen(), lost.listen()

    folder.settings(settings.replace("[callers.bob]", 'rate = "9/s"\n[callers.bob]'))
    assert lost_stream.status == 200
    assert CHANGED not in lost_stream.read()
    folder.add("echo", stem="payroll")
    assert any(CHANGED in line for line in kept_stream)


def test_a_session_does_not_outlive_its_patterns(folder, serve_http):
    folder.add("echo")
    folder.settings(callers())
    host = ready(serve_http())
    bob = Client(host.base, BOB).speaking(LEGACY)

    folder.settings(callers(bob="tools = []"))
    eventually(lambda: Client(host.base, BOB).names() == [])
    assert bob.http("GET", "/mcp").status == 404
    assert bob.speaking(LEGACY).names() == []


def test_no_subscription_opens_without_naming_its_method(folder, serve_http):
    folder.settings(callers())
    host = ready(serve_http())
    modern, legacy = Client(host.base, BOB), Client(host.base, BOB).speaking(LEGACY)
    wanted = {"notifications": {"toolsListChanged": True}}
    session = {"Mcp-Session-Id": legacy.headers["Mcp-Session-Id"], "Mcp-Method": None}
    assert legacy.request("subscriptions/listen", wanted).error
    for headers in [
        {"Mcp-Method": None},
        {"Mcp-Method": "tools/list"},
        session | {"MCP-Protocol-Version": None},
        session | {"MCP-Protocol-Version": LEGACY},
    ]:
        assert modern.request("subscriptions/listen", wanted, headers).error
