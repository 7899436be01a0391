"""`belljar build` names what is wrong with a project, and keeps the last good component."""

import json

import pytest
from support import belljar

HEAD = 'import * as z from "zod";\nimport { tool } from "./belljar.ts";\n'
GOOD = 'export const one = tool({ description: "One.", run: () => "1" });\n'


@pytest.fixture
def build(built, tmp_path):
    """Builds code that follows two lines of imports, as tools.ts with the template's packages."""
    for name in ["node_modules", "belljar.ts"]:
        (tmp_path / name).symlink_to(built("js").path / name)

    def run(code, *flags, head=HEAD):
        (tmp_path / "tools.ts").write_bytes((head + code).encode())
        return belljar("build", "tools.ts", "--output", "my.wasm", *flags, cwd=tmp_path)

    return run


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("export const = 1;", ["tools.ts:3:13", "Expected identifier"]),
        ('import "absent";', ["tools.ts:3", 'Could not resolve "absent"', "npm install"]),
        ("const a: any = {};\na.b.c;", ["TypeError", "(tools.ts:4"]),
        ("export const key = process.env.KEY;", ["process.env.KEY", "inside `run`", "tools.ts:3"]),
        ('console.log("So far");\nawait new Promise(() => {});', ["nothing is left", "So far"]),
        ("", ["exports no tool"]),
        (GOOD.replace('description: "One.", ', ""), ["the tool one", "needs a `description`"]),
        (GOOD.replace("run:", "input: z.string(), run:"), ["the tool one", "z.object"]),
        (GOOD.replace("run:", "input: { a: z.string() }, run:"), ["the tool one", "z.object"]),
        (GOOD.replace("run:", "readOnly: 1, run:"), ["`readOnly` must be true or false"]),
        (GOOD + "export const two = { ...one, name: 'one' };", ["two of its tools are named one"]),
        (GOOD + "export const two = { ...one, belljar: 2 };", ["needs a newer Belljar"]),
        ("const all = [];\nfor (;;) all.push(new Uint8Array(1 << 24));", ["memory"]),
    ],
)
def test_a_mistake_is_named(build, tmp_path, code, words):
    (tmp_path / "my.wasm").write_text("The last good one")
    outcome = build(code)
    assert (outcome.returncode, outcome.stdout) == (1, "")
    assert [it for it in words if it not in outcome.stderr] == [], outcome.stderr
    assert (tmp_path / "my.wasm").read_text() == "The last good one"


def test_top_level_code_reaches_no_network_and_no_file(build, upstream, tmp_path):
    assert "fetch failed" in build(f'await fetch("{upstream.url}/");{GOOD}').stderr
    assert upstream.requests == []
    reading = f'import fs from "fs";\nfs.readFileSync("{tmp_path}/tools.ts");{GOOD}'
    assert "ENOENT" in build(reading).stderr


def test_files_as_people_save_them_and_packages_as_they_are_published(build, tmp_path, folder):
    package = tmp_path / "lib/node_modules/old"
    package.mkdir(parents=True)
    (package / "index.js").write_text(
        'module.exports = [require("path").basename("a/b"), process.env.DEBUG ?? "quiet"];'
    )
    (tmp_path / "lib/data.json").write_text('\ufeff{"n": 1}')
    (tmp_path / "lib/på 100%.ts").write_text(
        'import old from "old";\nimport data from "./data.json" with { type: "json" };\n'
        "export function fail() {\n  throw new RangeError(`${old} ${data.n}`);\n}\n"
    )
    code = 'import { fail } from "./lib/på 100%.ts";\n' + GOOD.replace('() => "1"', "fail")
    outcome = build(code.replace("\n", "\r\n"), "--json", head="\ufeff" + HEAD)
    assert outcome.returncode == 0, outcome.stderr
    component = (tmp_path / "my.wasm").read_bytes()
    assert json.loads(outcome.stdout)["size"] == len(component)
    folder.write("my.wasm", component)
    said = folder.call("my_one").stdout
    assert said.startswith("RangeError: b,quiet 1 (lib/på 100%.ts:4, in fail)")


@pytest.mark.parametrize(
    ("entry", "output", "words"),
    [
        ("absent.ts", "my.wasm", "not a file"),
        ("tools.ts", "tools.ts", "must name a .wasm file"),
        ("tools.ts", "absent/my.wasm", "does not exist"),
    ],
)
def test_wrong_paths_are_refused(tmp_path, entry, output, words):
    (tmp_path / "tools.ts").write_text(GOOD)
    outcome = belljar("build", entry, "--output", output, cwd=tmp_path)
    assert outcome.returncode == 1 and words in outcome.stderr
    assert (tmp_path / "tools.ts").read_text() == GOOD
