"""`belljar grant`: what it writes, and what it leaves alone."""

import json
import tomllib
from pathlib import Path
from typing import Any

import pytest
from install_checks import succeeded
from support import Folder, belljar

API = "https://api.example.com"
MANIFEST = f"""\
# Ours.

[env]  # units
UNITS = "metric"  # not imperial

# The API.
[[http]]
allow = "{API}/v1/"  # prefix
headers = {{ Authorization = "Bearer hush-hush", X-Key = "${{NOT_SET_HERE}}" }}
# private = true
"""


@pytest.fixture(autouse=True)
def unruly(folder: Folder) -> None:
    folder.add("unruly")


def grant(folder: Folder, *arguments: str | Path, **options: Any) -> str:
    return succeeded(belljar("grant", "unruly", "--dir", folder.path, *arguments, **options))


def written(folder: Folder) -> dict[str, Any]:
    return tomllib.loads((folder / "unruly.toml").read_text("utf-8-sig"))


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_every_line_stays_and_each_key_lands_in_its_place(
    folder: Folder, start: str, line_end: str
) -> None:
    folder.write("unruly.toml", start + MANIFEST.replace("\n", line_end))
    shown = grant(folder, "--ask", "roots", "--env", "A=b=c", "--http", f"{API}/v2", "--json")
    assert json.loads(shown)["added"] == [f"http GET,HEAD {API}/v2", "env A=b=c", "ask roots"]
    after = written(folder)
    assert (after["ask"], after["env"]["A"]) == (["roots"], "b=c")
    assert after["http"][1] == {"allow": f"{API}/v2", "methods": ["GET", "HEAD"]}
    lines = (folder / "unruly.toml").read_bytes().decode().split(line_end)
    remaining = iter(lines)
    assert all(line in remaining for line in MANIFEST.splitlines())
    assert lines.index("# private = true") < lines.index(f'allow = "{API}/v2"')


def test_the_rule_for_the_same_url_is_edited_once(folder: Folder) -> None:
    folder.write("unruly.toml", MANIFEST)
    arguments = ["--http", f"{API}/v1", "--method", "post", "--private", "--approve"]
    shown = grant(folder, *arguments)
    assert f"+ http GET,HEAD,POST {API}/v1/, private addresses, with approval, adds Auth" in shown
    assert "hush" not in shown
    [rule] = written(folder)["http"]
    assert (rule["private"], rule["approve"], len(rule["headers"])) == (True, True, 2)
    assert "already says so" in grant(folder, *arguments)


def test_a_new_rule_keeps_the_terms_of_the_one_above_but_not_reads(folder: Folder) -> None:
    terms = 'methods = ["POST"]\napprove = "operator"\nreads = true\n[http.headers]\nX-Key = "k"\n'
    folder.write("unruly.toml", f'[[http]]\nallow = "{API}/v1"\n{terms}')
    grant(folder, "--http", f"{API}/v1/a", "--method", "POST", "--private")
    grant(folder, "--http", f"{API}/v1", "--method", "DELETE")
    old, private, delete = written(folder)["http"]
    assert private == old | {"allow": f"{API}/v1/a", "private": True}
    assert old.pop("reads") and delete == old | {"methods": ["DELETE"]}


def test_a_longer_path_under_a_wildcard_host_keeps_its_approval(folder: Folder) -> None:
    held = {"allow": "https://*.example.com/v1/admin", "methods": ["POST"], "approve": True}
    inline = ", ".join(f"{key} = {json.dumps(value)}" for key, value in held.items())
    folder.write("unruly.toml", f"http = [{{ {inline} }}]")
    grant(folder, "--http", f"{API}/v1", "--method", "POST")
    assert written(folder)["http"][2] == held | {"allow": f"{API}/v1/admin"}


def test_revoking_takes_the_same_away(folder: Folder, tmp_path_factory: Any) -> None:
    data = tmp_path_factory.mktemp("data")
    arguments = ["--http", f"{API}/v1", "--method", "PUT", "--mount", f"{data.name}:/data:rw"]
    arguments += ["--ask", "sampling", "--env", "capture=errors", "--secret", "KEY"]
    grant(folder, *arguments, cwd=data.parent)
    assert written(folder)["mount"] == [{"host": str(data), "guest": "/data", "write": True}]
    assert len(folder.listing(env={"KEY": "hush-hush"})["unruly.wasm"]["grants"]) == 5
    assert grant(folder, *arguments, "--revoke").count("\n- ") == 5
    assert folder.listing()["unruly.wasm"]["grants"] == []


def test_a_reference_is_written_as_it_is(folder: Folder) -> None:
    value = "${NOT_SET_HERE}/${B:-b}/${file:key}/$${x"
    grant(folder, "--env", f"A={value}")
    assert written(folder) == {"env": {"A": value}}


def test_a_secret_is_named_and_never_copied(folder: Folder) -> None:
    env = {"KEY": "hush-hush"}
    assert "hush" not in grant(folder, "--secret", "KEY", "--send-to", f"{API}/v1/", env=env)
    assert written(folder) == {"env": {"KEY": {"secret": "${KEY}", "send_to": f"{API}/v1/"}}}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--http", "api.example.com"], "must be a URL"),
        (["--http", API, "--method", "TRACE"], "never allowed"),
        (["--http", f"{API}/v1/a", "--revoke"], "still be allowed by the wider rule"),
        (["--ask", "roots", "--mount", "/no/such/folder:/data"], "cannot open"),
        (["--mount", "/:/data"], "contains the manifests"),
        (["--secret", "KEY=hush"], "no value"),
        (["--secret", "my-key"], "use letters, digits and _"),
        (["--env", "A=x${b"], "no closing }"),
        (["--env", "A=${B:-${c d}}"], "expected ${VAR}"),
        (["--secret", "KEY", "--send-to", "https://*"], "send_to"),
    ],
)
def test_a_mistake_changes_nothing(folder: Folder, arguments: list[str], reason: str) -> None:
    folder.write("unruly.toml", MANIFEST)
    done = belljar("grant", "unruly", "--dir", folder.path, *arguments)
    assert done.returncode == 1 and reason in done.stderr and "hush" not in done.stderr
    assert (folder / "unruly.toml").read_text() == MANIFEST


def test_an_unknown_component_gets_no_manifest(folder: Folder) -> None:
    done = belljar("grant", "unrly", "--dir", folder.path, "--ask", "roots")
    assert "no component named unrly" in done.stderr and not (folder / "unrly.toml").exists()
