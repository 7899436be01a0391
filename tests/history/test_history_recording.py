"""Which calls are kept whole, and what is left out of them."""

import json

import pytest
from support import Reply, eventually
from support.replay import calls_of, recorded_posts, replay

SECRETS = {"held": "held/secret+1234", "added": "added-secret-5678", "cookie": "cookie-9012"}
SECRETS |= {"shaped": "ghp_0123456789abcdefghij", "named": "opaque-3456"}


@pytest.mark.parametrize(
    ("host_says", "manifest_says", "recorded"),
    [
        ("", "", []),
        ('record = "errors"', "", ["unruly_fail"]),
        ("", 'record = "all"', ["unruly_fail", "unruly_ping"]),
        ('record = "all"', "record = false", []),
        ('record = "all"', "capture = false", []),
    ],
)
def test_the_manifest_beats_the_host(folder, host_says, manifest_says, recorded):
    folder.settings(f"[history]\n{host_says}")
    folder.add("unruly", manifest_says)
    folder.call("unruly_ping")
    folder.call("unruly_fail", {"message": "no"})
    assert [call["tool"] for call in calls_of(folder) if call["recorded"]] == recorded


def test_it_is_turned_on_without_a_restart(folder, serve):
    folder.add("unruly")
    host = serve()
    host.call("unruly_ping")
    folder.settings('[history]\nrecord = "all"')
    eventually(lambda: host.call("unruly_ping") and any(it["recorded"] for it in calls_of(folder)))
    assert "restart" not in host.stderr


def test_exchanges_are_shown_and_no_secret_is_stored(folder, state, upstream):
    manifest = recorded_posts(upstream) + (
        f'headers = {{ Authorization = "Bearer {SECRETS["added"]}" }}\n'
        f'[env]\nKEY = {{ secret = "{SECRETS["held"]}" }}'
    )
    folder.add("fickle", manifest)

    def echo(request):
        body = {"path": request.path, "seen": request.headers["Authorization"], "plain": "kept"}
        body |= {"other": SECRETS["shaped"], "access_token": SECRETS["named"]}
        body["again"] = [SECRETS["named"], SECRETS["cookie"]]
        return Reply(json.dumps(body), headers={"Set-Cookie": f"id={SECRETS['cookie']}"})

    upstream.routes["/echo"] = echo
    assert (
        folder.call("fickle_roll", {"url": f"{upstream.url}/echo"}, env=state.env).returncode == 0
    )
    [call] = state.calls()
    shown = state.run("calls", call["id"]).stdout
    for line in [
        f"> POST {upstream.url}/echo?key=[redacted]",
        "< 200",
        '"plain": "kept"',
        "masked",
    ]:
        assert line in shown
    [exchange] = state.calls(call["id"])[0]["recording"]["effects"]["exchanges"]
    assert ["set-cookie", "[redacted]"] in exchange["response"]["headers"]
    kept = state.everything()
    assert b"plain" in kept
    for secret in [*SECRETS.values(), "secret%2B1234"]:
        assert secret.encode() not in kept
    assert state.run("replay", call["id"]).returncode == 0


@pytest.mark.parametrize("spelling", [r"held\/secret+1234", r"held/secret\u002B1234"])
def test_a_secret_that_comes_back_with_json_s_escapes_is_masked(folder, state, upstream, spelling):
    variable = f'[env]\nKEY = {{ secret = "{SECRETS["held"]}" }}'
    folder.add("fickle", recorded_posts(upstream) + variable)
    upstream.routes["/echo"] = Reply(rf'{{"key": "{spelling}", "path": "a\\/b\u0022"}}')
    folder.call("fickle_roll", {"url": f"{upstream.url}/echo"}, env=state.env)
    [call] = state.calls()
    [exchange] = state.calls(call["id"])[0]["recording"]["effects"]["exchanges"]
    assert json.loads(exchange["response"]["body"]) == {"key": "[redacted]", "path": 'a\\/b"'}
    # The result has it too, as JSON inside JSON.
    assert b"held" not in state.everything()
    assert state.run("replay", call["id"]).returncode == 0


def test_a_token_is_masked_even_before_it_is_named_as_one(folder, state, upstream):
    folder.add("fickle", recorded_posts(upstream))
    upstream.routes["/login"] = Reply(headers={"Set-Cookie": f"id={SECRETS['cookie']}"})
    url = f"{upstream.url}/login?session={SECRETS['cookie']}"
    folder.call("fickle_roll", {"url": url}, env=state.env)
    kept = state.everything()
    assert b"session=[redacted]" in kept and SECRETS["cookie"].encode() not in kept
    assert state.run("replay", state.calls()[0]["id"]).returncode == 0


def test_one_past_its_size_limit_is_marked_and_the_call_is_unharmed(folder, upstream):
    folder.settings('[history]\nsize = "4MiB"')
    folder.add("fickle", recorded_posts(upstream))
    upstream.routes["/large"] = Reply("x" * 400_000)
    called = folder.call("fickle_roll", {"url": f"{upstream.url}/large", "patience_ms": 3000})
    assert "x" * 400_000 in called.stdout
    report = replay(folder, calls_of(folder)[0]["id"])
    assert (report["same"], "incomplete" in str(report["caveats"])) == (False, True)
