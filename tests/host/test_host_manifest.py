"""Manifests and settings: what is understood, and how the rest is refused."""

import json
import re
import tomllib

import pytest
from jsonschema import Draft202012Validator
from support import ROOT, belljar
from support.unruly import allow, assert_serves, fails, limits, mount, succeeds


def refusal(folder, manifest):
    folder.add("echo", manifest)
    echo = folder.listing()["echo.wasm"]
    assert (echo["state"], echo["tools"]) == ("failed", [])
    assert "echo.toml" in echo["error"]
    return echo["error"]


@pytest.mark.parametrize(
    ("manifest", "meant"),
    [
        ("\n\nservice_nmae = 'x'", "service_name"),
        ("\n[limits]\ntimout = '1s'", "timeout"),
        ("\n\n[[mounts]]", "mount"),
        ("[[http]]\nallow = 'https://example.com'\nmethod = ['GET']", "methods"),
        ("\n[tools.echo]\nhiden = true", "hidden"),
    ],
)
def test_an_unknown_key_is_shown_with_its_line_and_the_key_meant(folder, manifest, meant):
    error = refusal(folder, manifest)
    assert re.search(r"toml:3\b", error), error
    assert re.search(rf"mean \W?{meant}\b", error), error


@pytest.mark.parametrize(
    ("manifest", "word"),
    [
        ("prefix = ", "prefix"),
        ("instance = 'shared'", "persistent"),
        ("capture = 'everything'", "errors"),
        ("ask = ['money']", "elicitation"),
        ("sha256 = 'abc'", "sha256"),
        (limits(timeout="soon"), "timeout"),
        (limits(timeout=30), "timeout"),
        (limits(timeout="0s"), "timeout"),
        (limits(memory="lots"), "memory"),
        (limits(memory="-1MiB"), "memory"),
        (limits(concurrency=0), "concurrency"),
        (limits(concurrency="64"), "whole number"),
        (limits(rate="100"), "rate"),
        (limits(rate="0/s"), "rate"),
        ("[env]\nKEY = '${NOT_SET_ANYWHERE}'", "NOT_SET_ANYWHERE"),
        ("[env]\nKEY = '${file:missing.txt}'", "missing.txt"),
        ("[env]\nKEY = '${UNCLOSED'", "closing"),
        (mount("../nowhere"), "nowhere"),
        (allow("example.com"), "example.com"),
        (allow("ftp://example.com"), "ftp"),
        (allow("https://exam*ple.com"), "*"),
        (allow("https://example.com/?key=1"), "query"),
        (allow("https://example.com", "methods = ['TRACE']"), "TRACE"),
        (allow("https://example.com", "methods = ['CONNECT']"), "CONNECT"),
        (allow("https://*", "headers = { Authorization = 'token' }"), "headers"),
        (allow("https://example.com", "headers = { 'two words' = 'token' }"), "two words"),
    ],
)
def test_a_bad_value_is_refused_by_name(folder, manifest, word):
    assert word in refusal(folder, manifest)


def test_a_setting_for_a_function_that_is_not_there_is_not_ignored(folder):
    folder.add("echo", "[tools.ecko]\nhidden = true")
    echo = folder.listing()["echo.wasm"]
    assert "ecko" in str([echo["error"], echo["warnings"]])


@pytest.mark.parametrize(
    ("timeout", "memory"),
    [("30 s", "8MiB"), ("1m 30s", "8 mib"), ("1.5s", "8mb"), ("2min", "8 MB")],
)
def test_units_are_understood_as_people_write_them(folder, serve, timeout, memory):
    folder.add("unruly", limits(timeout=timeout, memory=memory))
    assert 5 <= succeeds(serve(), "probe_memory")["structuredContent"]["result"] < 8


@pytest.mark.parametrize(
    "line", ["base_url = 'https://example.com'", "slashes_in = ['*']", "result_tokens = 5"]
)
def test_a_key_of_apis_is_pointed_out_beside_a_component(folder, line):
    folder.add("echo", line)
    warning = f"its `{line.split()[0]}` does nothing without `openapi`"
    assert warning in str(folder.listing()["echo.wasm"]["warnings"])


def test_a_manifest_saved_on_windows_works(folder, serve):
    folder.add("unruly", "\ufeff[env]\r\nUNITS = 'metric'\r\n")
    seen = succeeds(serve(), "look_around")["structuredContent"]
    assert seen["environment"] == [["UNITS", "metric"]]


def test_variables_and_files_expand(folder, serve, tmp_path):
    (tmp_path / "token").write_text("from-a-file\n")
    manifest = """
        [env]
        PLAIN = "<${SET}>"
        KEPT = "${SET:-default}"
        FALLBACK = "${UNSET:-default}"
        FILE = "${file:../token}"
        SECRET = { secret = "${SET}" }
        PRICE = "$5"
    """
    folder.add("unruly", manifest)
    seen = succeeds(serve(env={"SET": "${value}"}), "look_around")["structuredContent"]
    expected = {
        "PLAIN": "<${value}>",
        "KEPT": "${value}",
        "FALLBACK": "default",
        "FILE": "from-a-file",
        "SECRET": "${value}",
        "PRICE": "$5",
    }
    assert dict(seen["environment"]) == dict(seen["config"]) == expected


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_listing_shows_grants_but_no_secret(folder, flags):
    manifest = "[env]\nKEY = { secret = '${KEY}' }\nOWN = { secret = 'literal-hush' }\n" + allow(
        "https://${API}/v1/", "headers = { A = 'Bearer ${KEY}', B = 'literal-hush' }"
    )
    folder.add("echo", manifest)
    listed = belljar("list", folder, *flags, env={"KEY": "hush-hush", "API": "example.com"})
    assert listed.returncode == 0
    assert "https://${API}/v1/" in listed.stdout
    assert "hush" not in listed.stdout + listed.stderr


@pytest.mark.parametrize(
    "manifest",
    [
        allow("https://example.com", "headers = { Authorization = 'literal-hush' "),
        allow("https://example.com", 'headers = { Authorization = "literal-hush\\n" }'),
        allow("https://user:literal-hush@example.com"),
        "[env]\nKEY = { secret = 'literal-hush', other = 1 }",
    ],
)
def test_an_error_quotes_no_secret(folder, manifest):
    assert "hush" not in refusal(folder, manifest)


def test_settings_give_defaults_that_a_manifest_overrides(folder, serve):
    folder.settings(limits(output="1KiB", memory="8MiB"))
    folder.add("unruly", limits(output="1MiB"))
    host = serve()
    succeeds(host, "output", bytes=5000)
    fails(host, "memory_limit", "hoard", mebibytes=16)


def test_settings_may_live_elsewhere(folder, serve, tmp_path):
    (tmp_path / "host.toml").write_text(limits(output="1KiB"))
    folder.add("unruly")
    fails(serve("--settings", tmp_path / "host.toml"), "output_limit", "output", bytes=5000)


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ("total_memroy = '1GiB'", "total_memory"),
        ("total_memory = 'plenty'", "plenty"),
        ("[telemetry]\nendpiont = 'x'", "endpoint"),
        ("[loops]\nrefuse_after = 0", "refuse_after"),
    ],
)
def test_invalid_settings_refuse_start_up(folder, settings, word):
    folder.settings(settings)
    served = belljar("serve", folder)
    assert (served.returncode, served.stdout) == (1, "")
    assert "belljar.toml" in served.stderr
    assert word in served.stderr


def test_settings_that_break_later_leave_the_last_good_ones(folder, serve):
    folder.settings(limits(output="1KiB"))
    folder.add("unruly")
    host = serve()
    assert_serves(host)
    folder.settings("[limits]\noutptu = '1MiB'")
    host.says("belljar.toml", "outptu")
    fails(host, "output_limit", "output", bytes=5000)


def published(kind):
    return json.loads((ROOT / f"docs/{kind}.schema.json").read_text())


@pytest.mark.parametrize("kind", ["manifest", "settings"])
def test_the_published_schemas_are_current(kind):
    Draft202012Validator.check_schema(published(kind))
    assert json.loads(belljar("schema", kind).stdout) == published(kind)


def test_the_published_schemas_take_the_projects_files_and_refuse_a_typo():
    manifests = Draft202012Validator(published("manifest"))
    for path in ROOT.glob("tools/*.toml"):
        manifests.validate(tomllib.loads(path.read_text()))
    assert not manifests.is_valid({"limits": {"timout": "1s"}})
    settings = tomllib.loads((ROOT / "observability/belljar.toml").read_text())
    Draft202012Validator(published("settings")).validate(settings)
