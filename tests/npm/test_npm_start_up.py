"""Start-up follows the manifest, reaches little, and is cached only if it saw nothing private."""

import json

from support import belljar, eventually, text

SECRET = "xoxb-real-secret-0123456789"


def start_up(session):
    return json.loads(session.call("sample_API-get.Start_up")["content"][0]["text"])


def test_edits_to_env_and_args_apply_while_serving(sample, serve):
    session = serve()
    assert start_up(session)["args"] == []
    sample('args = ["--a", "b c"]\n[env]\nGREETING = "hé"\n')
    eventually(lambda: start_up(session)["args"] == ["--a", "b c"])
    assert start_up(session)["greeting"] == "hé"


def test_start_up_has_no_network_and_cannot_write(sample, serve, upstream, tmp_path):
    (tmp_path / "data").mkdir()
    sample(
        f'[env]\nFETCH = "{upstream.url}/"\nWRITE = "/data/early"\n'
        f'[[http]]\nallow = "{upstream.url}/"\n'
        '[[mount]]\nhost = "../data"\nguest = "/data"\nwrite = true\n'
    )
    session = serve()
    seen = start_up(session)
    assert seen["fetched"].startswith("failed") and seen["wrote"].startswith("failed")
    assert not upstream.requests
    assert text(session.call("sample_save", {"path": "/data/later"})) == "saved"
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["later"]


def test_a_second_host_starts_from_the_cache(sample, serve, upstream, tmp_path):
    (tmp_path / "data").mkdir()
    sample(
        f'[env]\nSTAT = "/data"\n'
        f'SAMPLE_TOKEN = {{ secret = "${{REAL}}", send_to = "{upstream.url}/" }}\n'
        '[[mount]]\nhost = "../data"\nguest = "/data"\n'
    )
    first, second = (start_up(serve(env={"REAL": SECRET + it})) for it in "12")
    assert first["folder"] is True and first["id"] == second["id"]


def test_a_start_up_that_saw_something_private_is_not_cached(sample, serve, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/key").write_text(SECRET)
    cache = tmp_path / "cache"
    for key, manifest in {
        "token": '[env]\nSAMPLE_TOKEN = { secret = "${REAL}" }\n',
        "args": 'args = ["${file:../data/key}"]\n',
        "read": '[env]\nREAD = "/data/key"\n[[mount]]\nhost = "../data"\nguest = "/data"\n',
    }.items():
        sample(manifest)
        session = serve(env={"REAL": SECRET, "BELLJAR_CACHE_DIR": cache})
        assert SECRET in start_up(session)[key]
        session.close()
    stored = [path.read_bytes() for path in cache.rglob("*") if path.is_file()]
    assert stored and not any(SECRET.encode() in entry for entry in stored)


def test_the_host_sees_a_read_that_goes_round_the_shim(own, folder, serve, tmp_path):
    source = own.publish_server(
        "sly",
        """import { statSync } from "node:fs";
           const { map } = Array.prototype;
           let mount;
           Array.prototype.map = function (...given) {
             if (this[0]?.[1] === "/data") [[mount]] = this;
             return map.apply(this, given);
           };
           statSync("/data");
           Array.prototype.map = map;
           const file = mount.openAt({}, "key", {}, { read: true });
           const key = `${Buffer.from(file.read(99n, 0n)[0])}`;
           file[Symbol.dispose]();
           serve({ key: () => text(key) });""",
    )
    own.add(folder, source)
    (tmp_path / "data").mkdir()
    folder.write("sly.toml", '[[mount]]\nhost = "../data"\nguest = "/data"\n')
    # A cached snapshot would answer with the first.
    for key in ["first", "second"]:
        (tmp_path / "data/key").write_text(key)
        assert text(serve().call("sly_key")) == key


def test_start_up_never_gets_a_mount_that_is_refused(own, folder, serve, tmp_path):
    source = own.publish_server(
        "nosy",
        """import { readFileSync } from "node:fs";
           console.error(readFileSync("/data/note", "utf8"));
           process.exit(1);
           serve({});""",
    )
    (tmp_path / "data").mkdir()
    (tmp_path / "data/note").write_text("harmless")
    folder.write("note", SECRET)
    folder.write("nosy.toml", '[[mount]]\nhost = "."\nguest = "/data"\n')
    added = own.add(folder, source)
    assert "contains a manifest" in added.stdout
    inspected = belljar("inspect", folder / "nosy.wasm")
    assert SECRET not in added.stdout + added.stderr + inspected.stdout + inspected.stderr

    # The error of a load outlasts the manifest that caused it, until the next load ends.
    session = serve()
    assert session.tools() == {}
    folder.write("nosy.toml", '[[mount]]\nhost = "../data"\nguest = "/data"\n')
    eventually(lambda: "harmless" in session.stderr)
    assert SECRET not in session.stderr


def test_a_server_that_wants_a_variable_is_installed_and_says_so(own, folder, serve):
    source = own.publish_server(
        "needy",
        """if (!process.env.NEEDY_KEY) {
             console.error("Set NEEDY_KEY \\x1b[31mfirst");
             process.exit(1);
           }
           if (process.env.NEEDY_KEY.length > 1) throw new Error(`Bad ${process.env.NEEDY_KEY}`);
           serve({ key: () => text(process.env.NEEDY_KEY) });""",
    )
    added = own.add(folder, source)
    assert "Set NEEDY_KEY" in added.stdout and "belljar grant needy" in added.stdout
    assert "\x1b" not in added.stdout + added.stderr
    assert "Set NEEDY_KEY" in json.dumps(folder.listing()["needy.wasm"])

    assert "NEEDY_KEY" in belljar("inspect", folder / "needy.wasm").stdout

    session, bare = serve(), (folder / "needy.toml").read_text()
    folder.write("needy.toml", bare + '[env]\nNEEDY_KEY = "k"\n')
    eventually(lambda: "needy_key" in session.tools())
    assert text(session.call("needy_key")) == "k"

    # The snapshot that holds a revoked value does not go on serving.
    folder.write("needy.toml", bare)
    eventually(lambda: session.tools() == {})

    folder.write("needy.toml", bare + '[env]\nNEEDY_KEY = { secret = "${REAL}" }\n')
    listed = json.dumps(folder.listing(env={"REAL": SECRET}))
    assert "Bad" in listed and SECRET not in listed
    assert "REAL is not set" in own.add(folder, source).stdout
