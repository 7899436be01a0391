"""Slips in manifests, settings and command lines, and what the operator is told of them."""

import json

import pytest
from support import belljar
from support.unruly import mount, succeeds

TOKEN = "alice-0123456789abcdef"


@pytest.mark.parametrize(
    "line", ["capture = false", 'capture = "errors"', f'sha256 = "{"ab" * 32}"', 'ask = ["roots"]']
)
def test_a_key_that_fell_under_env_is_an_error(folder, line):
    folder.add("unruly", f'[env]\nUNITS = "metric"\n{line}\n')
    error = folder.listing()["unruly.wasm"]["error"]
    assert "unruly.toml:3" in error and "above" in error


def test_other_keys_there_get_a_warning_unless_they_are_meant(folder, serve):
    variables = (
        'prefix = "p"\nsha256 = "yes"\ncapture = { value = "errors" }\nRATIO = 1.5\nV = 1.10'
    )
    folder.add("unruly", f"[env]\n{variables}")
    warnings = folder.listing()["unruly.wasm"]["warnings"]
    assert [warning.split("`")[1] for warning in warnings] == ["prefix", "sha256"]
    seen = dict(succeeds(serve(), "look_around")["structuredContent"]["environment"])
    assert [seen[name] for name in ["capture", "RATIO", "V"]] == ["errors", "1.5", "1.10"]


@pytest.mark.parametrize("form", ["[env]\n{}", "env = {{ {} }}", "env.{}"])
def test_a_decimal_keeps_its_digits(folder, form):
    typed = ["1.10", "2.0", "1e3", "-0.50", "0.12345678901234567890123"]
    for number in typed:
        folder.add("unruly", form.format(f"VERSION = {number}"))
        assert folder.listing()["unruly.wasm"]["grants"] == [f"env VERSION={number}"]


@pytest.mark.parametrize("line", ['prefix\u00a0= "p"', "prefix = \u201cp\u201d"])
def test_a_character_pasted_from_a_web_page_is_named(folder, line):
    folder.add("echo", line)
    assert "retype it" in folder.listing()["echo.wasm"]["error"]


def test_a_manifest_with_no_component_is_pointed_out(folder, serve):
    folder.add("echo")
    folder.write("ehco.toml", "[limits]\ntimeout = '1s'")
    warning = "ehco.toml has no ehco.wasm beside it, so it does nothing; did you mean `echo`?"
    listed = belljar("list", folder)
    assert listed.returncode == 0 and warning in listed.stdout
    serve().says(warning)


def test_list_shows_callers_and_their_patterns_that_match_nothing(folder, serve):
    folder.add("echo")
    folder.settings(f'[callers.alice]\ntoken = "{TOKEN}"\ntools = ["ech*", "/metrics", "ehco"]')
    listed = belljar("list", folder).stdout
    assert "alice" in listed and "ech*, /metrics, ehco" in listed and TOKEN not in listed
    report = json.loads(belljar("list", folder, "--json").stdout)
    assert [caller["name"] for caller in report["callers"]] == ["alice"]
    [warning] = report["warnings"]
    assert "`ehco` of the caller `alice` matches nothing" in warning
    serve().says(warning)


def test_mounting_one_file_is_refused_with_a_way_that_works(folder, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "config").write_text("mine")
    folder.add("unruly", mount(home / "config"))
    assert "`ln FILE FOLDER/`" in folder.listing()["unruly.wasm"]["error"]
    (home / "alone").mkdir()
    (home / "alone/config").hardlink_to(home / "config")
    folder.write("unruly.toml", mount(home / "alone"))
    assert folder.call("unruly_read", {"path": "/data/config"}).stdout == "mine\n"


def test_mounts_are_mentioned_only_where_a_file_could_be_the_cause(folder, upstream):
    folder.add("unruly")
    assert "no mounts" in folder.call("unruly_read", {"path": "/etc/hosts"}).stderr
    for message in ["File not found: a.txt", "ENOENT", "cannot open the folder /data"]:
        assert "no mounts" in folder.call("unruly_fail", {"message": message}).stderr
    for function, arguments in [
        ("read", {}),
        ("fail", {"message": "no such city"}),
        ("fail", {"message": 'ZodError: [{"path": ["file"], "message": "Invalid input"}]'}),
        ("fail", {"message": "no such profile, or the amount was not found"}),
        ("fetch", {"url": f"{upstream.url}/file"}),
    ]:
        failed = folder.call(f"unruly_{function}", arguments)
        assert failed.returncode == 1 and "no mounts" not in failed.stderr
        assert failed.stdout.endswith("\n")


def test_a_pipe_gets_joiners_as_they_are_and_json_stays_valid(folder):
    folder.add("echo")
    words = "👩\u200d🚒 می\u200cخواهم"
    assert folder.call("echo", {"text": f"{words}\t\x1b[2J"}).stdout == f"{words}\t\\u{{1b}}[2J\n"
    document = {"said": f"{words}\x7f\x9b"}
    written = json.dumps(document, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    piped = folder.call("echo", {"text": written}).stdout
    assert json.loads(piped) == document and "\x9b" not in piped


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(folder):
    folder.add("echo")
    folder.write("other.txt", "")
    home, name = {"HOME": folder.path.parent}, folder.path.name
    served = belljar("serve", f"~/{name}", f"--settings=~/{name}/other.txt", env=home, input="")
    assert served.returncode == 0, served.stderr
    assert belljar("call", "echo", '{"text": "~"}', "--dir", f"~/{name}", env=home).stdout == "~\n"
