"""Who may use a store, how much of it, and what a replay does."""

import json
import shlex
from urllib.request import ProxyHandler, Request, build_opener

from store_support import does, fails, place
from support import MODERN, belljar, component, eventually
from support.protocol import modern_meta
from support.replay import calls_of, replay

MIB = 1 << 20


class Caller:
    """Calls over HTTP, with a token."""

    def __init__(self, url, token):
        self.url, self.token = url, token

    def call(self, tool, arguments):
        params = {"name": tool, "arguments": arguments, "_meta": modern_meta(None)}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": MODERN,
            "Mcp-Method": "tools/call",
            "Mcp-Name": tool,
        }
        request = Request(self.url, json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)["result"]


def advised(host):
    """Runs the latest `belljar grant` that the host printed."""
    host.says("belljar grant")
    command = [it for it in host.stderr.splitlines() if "belljar grant" in it][-1]
    granted = belljar(*shlex.split(command)[1:])
    assert granted.returncode == 0, granted.stderr
    return granted.stdout


def test_without_the_grant_it_is_denied_and_the_advice_works(keeper, folder, serve):
    host = keeper("")
    assert "denied the tool: a store" in fails(host, "denied", "get", key="k")
    assert "+ store 16MiB" in advised(host)
    assert does(serve(), "count", key="n") == "1"
    assert "store 16 MiB, in " in belljar("list", folder.path).stdout


def test_inspect_and_add_name_the_grant(folder):
    assert "# [store]" in belljar("inspect", component("keeper")).stdout
    assert "[store]" not in belljar("inspect", component("writer")).stdout
    added = belljar("add", component("keeper"), "--dir", folder.path, "--yes")
    assert "[store]" in added.stdout + added.stderr
    refused = belljar("grant", "keeper", "--store", "lots", "--dir", folder.path)
    assert refused.returncode != 0 and "`lots` is not a size" in refused.stderr


def test_a_grant_that_is_not_a_table_says_how_to_write_it(folder):
    folder.add("keeper", "store = true\n")
    assert "write [store] on a line of its own" in folder.listing()["keeper.wasm"]["error"]


def test_a_read_only_tool_reads_and_changes_nothing(keeper):
    does(keeper(), "count", key="n")
    changes = {
        "set": {"key": "n", "text": "x"},
        "delete": {"key": "n"},
        "count": {"key": "n"},
        "append": {"key": "l", "item": 1},
        "fill": {"from": 0, "count": 1, "size": 1},
        "sizes": {"keys": ["n"], "delete": True},
        "first_draft": {"bucket": "default"},
    }
    host = keeper("[store]\n" + "".join(f"[tools.{it}]\nread_only = true\n" for it in changes))
    for function, arguments in changes.items():
        assert "refused a change to its store" in fails(host, "read_only", function, **arguments)
    assert json.loads(does(host, "sizes", keys=["n"])) == [["n", 1]]
    assert (does(host, "keys"), does(host, "get", key="n")) == ("n", "1")


def test_a_read_only_caller_cannot_use_a_handle_that_a_writer_opened(folder, serve_http):
    folder.add("keeper", 'instance = "persistent"\n[store]\n')
    tokens = {name: name * 16 for name in ["writer", "reader"]}
    folder.settings(
        "".join(f'[callers.{name}]\ntoken = "{it}"\ntools = ["*"]\n' for name, it in tokens.items())
        + "read_only = true\n"
    )
    host = serve_http()
    writer, reader = (Caller(host.url, token) for token in tokens.values())
    does(writer, "first_draft", bucket="default")
    fails(reader, "read_only", "first_draft", bucket="default")
    assert does(reader, "get", key="n") == "2"


def test_a_store_is_a_right_to_write(keeper):
    def hint(manifest):
        return keeper(manifest).tools()["keeper_get"]["annotations"].get("readOnlyHint")

    enforced = "[store]\n[tools.get]\nread_only = true\n"
    assert [hint(""), hint("[store]\n"), hint(enforced)] == [True, None, True]


def test_the_quota_refuses_a_whole_change_and_never_a_shrinking_one(keeper, serve):
    host = keeper('[store]\nsize = "100KiB"\n')
    does(host, "set", key="a", text="x", times=60_000)
    does(host, "set", key="a", text="y", times=90_000)
    batch = {"from": 0, "count": 20, "size": 1000}
    assert "the store is full, at 100 KiB" in fails(host, "denied", "fill", **batch)
    fails(host, "denied", "fill", **batch | {"count": 1000, "size": 0})
    assert does(host, "keys") == "a"
    assert "+ store 1MiB" in advised(host)
    does(serve(), "fill", **batch)

    host = keeper('[store]\nsize = "30KiB"\n')
    fails(host, "denied", "count", key="n")
    does(host, "set", key="a", text="z", times=50_000)
    does(host, "delete", key="a")
    assert does(host, "count", key="n") == "1"


def test_what_is_past_a_limit_is_refused_by_name(keeper, folder):
    host = keeper()
    for first in [0, 4]:
        does(host, "fill", count=4, size=MIB, **{"from": first})
    does(host, "count", key="top", by=2**63 - 1)
    for said, function, arguments in [
        ("a key may take 1 KiB", "get", {"key": "k" * 1025}),
        ("a bucket's name may take 256 B", "first_draft", {"bucket": "b" * 257}),
        ("a value may take 1 MiB", "set", {"key": "k", "text": "x", "times": MIB}),
        ("1000 keys at most", "fill", {"from": 0, "count": 1001, "size": 0}),
        ("may take 4 MiB", "fill", {"from": 0, "count": 5, "size": MIB}),
        ("may take 4 MiB", "sizes", {"keys": list("01234")}),
        ("handles hold 16 MiB", "hoard", {"key": "0"}),
        ("not a whole number", "count", {"key": "0"}),
        ("would not fit 64 bits", "count", {"key": "top"}),
    ]:
        assert said in fails(host, "tool_error", function, **arguments)
    assert "open handles" in fails(host, "trap", "hoard", key="none")
    does(host, "sizes", keys=list("0123"), delete=True)
    assert does(host, "keys") == "4 5 6 7 top"
    assert sum(it.stat().st_size for it in place(folder).iterdir()) < 24 * MIB


def recorded(folder, count):
    return eventually(lambda: len(calls := calls_of(folder)) == count and calls)


def test_a_replay_sees_what_the_call_saw_and_changes_nothing(keeper, folder):
    host = keeper('record = "all"\n[store]\n[tools.delete]\nread_only = true\n')
    for _ in range(2):
        does(host, "count", key="n")
        does(host, "append", key="l", item=1)
        does(host, "first_draft", bucket="")
    fails(host, "read_only", "delete", key="n")
    calls = recorded(folder, 7)
    assert [replay(folder, call["id"])["differences"] for call in calls] == [[]] * 7
    assert (does(host, "get", key="n"), does(host, "get", key="l")) == ("2", "[1,1]")
    assert 'store "default": add 1 to "n"' in belljar("calls", calls[-1]["id"]).stdout


def test_a_replay_names_a_use_that_differs(keeper, folder, tmp_path):
    does(keeper('record = "all"\n[store]\n'), "count", key="n")
    other = tmp_path / "other.wasm"
    other.write_bytes(component("keeper").read_bytes().replace(b"default", b"defaulT"))
    differences = replay(folder, recorded(folder, 1)[0]["id"], "--with", other)["differences"]
    assert differences[0].endswith('does not have: store "defaulT": add 1 to "n"')
    assert differences[1].endswith('not made again: store "default": add 1 to "n"')


def test_a_recording_masks_stored_secrets(keeper, folder):
    host = keeper('record = "all"\n[env]\nKEY = { secret = "known-to-host" }\n[store]\n')
    for key, secret in [("note", "known-to-host"), ("session_token", "known-by-name")]:
        does(host, "set", key=key, text=secret)
        assert secret in does(host, "get", key=key)
    for call in recorded(folder, 4):
        shown = belljar("calls", call["id"]).stdout
        assert "[redacted]" in shown and "known-" not in shown
        assert replay(folder, call["id"])["differences"] == []
