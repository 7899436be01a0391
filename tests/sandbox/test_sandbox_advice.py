"""The advice that comes with a denial works, and is safe to follow. All is on loopback."""

import random
import re
import shlex
import tomllib

import pytest
from support import BELLJAR, Folder, run
from support.unruly import allow

SEGMENTS = [
    "v1",
    "orders",
    "a%20b",
    "it's",
    "$(id)",
    "${HOME}",
    "*",
    "%2A",
    "é",
    "x" * 250,
    "hush-hush",
]


def advice(done):
    found = re.search(r"(?m)^ *(belljar grant .*)$", done.stderr)
    return found and found[1]


def follow(command):
    done = run("sh", "-c", f'belljar() {{ "$0" "$@"; }}; {command}', BELLJAR)
    assert done.returncode == 0, done.stderr


def rules(folder):
    return tomllib.loads((folder / "unruly.toml").read_text()).get("http", [])


@pytest.mark.parametrize("seed", range(16))
def test_following_the_advice_grants_the_request_and_no_more(seed, tmp_path, upstream):
    chance, folder = random.Random(seed), Folder(tmp_path / "my 'tools'")
    origin = f"http://127.0.0.1:{upstream.port}"
    path = "/v1/" + "/".join(chance.choices(SEGMENTS, k=chance.randrange(3)))
    method = chance.choice(["GET", "HEAD", "POST", "DELETE", "OPTIONS"])
    key = 'headers = { X-Key = "the-key" }'
    earlier, sends_key = chance.choice(
        [
            ("", False),
            (allow(f"http://*:{upstream.port}", f'methods = ["{method}"]'), False),
            (allow(f"{origin}/v1/", 'methods = ["PUT"]', key), True),
            (allow(origin, 'methods = ["PUT"]', key), True),
            (allow(f"{origin}/v2", f'methods = ["{method}"]', key), False),
        ]
    )
    folder.add("unruly", f'{earlier}\n[env]\nHELD = {{ secret = "hush-hush" }}  # last\n')
    before, request = rules(folder), {"url": f"{origin}{path}?q=1", "method": method}

    denied = folder.call("unruly_fetch", request)
    command = advice(denied)
    words = shlex.split(command)
    url = words[words.index("--http") + 1]
    assert not re.search(r"\*|%2A|…|redacted|hush|\?", url)
    assert ("x-key" in denied.stderr.lower()) == sends_key
    follow(command)

    assert folder.call("unruly_fetch", request).returncode == 0
    [sent] = upstream.requests
    assert (sent.method, "X-Key" in sent.headers) == (method, sends_key)

    def granted(all_rules):
        return {(it["allow"].rstrip("/"), name) for it in all_rules for name in it["methods"]}

    assert granted(rules(folder)) == granted(before) | {(url.rstrip("/"), method)}


def test_a_private_name_gets_its_flag_on_the_rule_that_is_used(folder, upstream):
    origin = f"http://shop.localhost:{upstream.port}"
    folder.add("unruly", allow(f"{origin}/v1/"))
    request = {"url": f"{origin}/v1"}
    follow(advice(folder.call("unruly_fetch", request)))
    assert rules(folder) == [{"allow": f"{origin}/v1/", "private": True}]
    assert "denied" not in folder.call("unruly_fetch", request).stderr


def test_a_secret_that_would_reach_the_host_is_named(folder, upstream):
    near = f'NEAR = {{ secret = "hush-hush", send_to = "{upstream.url}/v1/" }}'
    far = 'FAR = { secret = "hush-hush", send_to = "https://other.example.com/" }'
    folder.add("unruly", f"[env]\n{near}\n{far}")
    said = folder.call("unruly_fetch", {"url": f"{upstream.url}/v1/a"}).stderr
    assert "the secret NEAR" in said and "FAR" not in said and "hush" not in said


@pytest.mark.parametrize("stem", ["--approve", "-x", "it's $(mine)"])
def test_a_component_s_name_stays_a_name(folder, upstream, stem):
    folder.add("unruly", 'prefix = ""', stem)
    follow(advice(folder.call("fetch", {"url": upstream.url})))
    assert folder.call("fetch", {"url": upstream.url}).returncode == 0


def test_a_question_is_granted_above_the_last_table(folder):
    folder.add("conformance", 'prefix = ""\n[env]\nA = "b"\n')
    follow(advice(folder.call("test_sampling", {"prompt": "hi"})))
    assert "ask sampling" in folder.listing()["conformance.wasm"]["grants"]


@pytest.mark.parametrize(
    ("manifest", "path", "method"),
    [
        ("", "/", "TRACE"),
        ("", "/v1/..%2Fadmin", "GET"),
        ("[tools.fetch]\nread_only = true", "/", "POST"),
    ],
)
def test_what_no_grant_would_mend_gets_no_command(folder, upstream, manifest, path, method):
    folder.add("unruly", manifest)
    denied = folder.call("unruly_fetch", {"url": upstream.url + path, "method": method})
    assert denied.returncode == 1 and not advice(denied) and upstream.requests == []
