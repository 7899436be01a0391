"""`belljar import`, with npm servers from a registry on loopback and a server on the Python SDK."""

import asyncio
import json
import shlex
import sys
import tomllib

import pytest
from mcp import Client, StdioServerParameters
from support import BELLJAR, ROOT, Reply, environment, run, upstream_server

sys.path += [str(ROOT / "tests/npm"), str(ROOT / "tests/remote")]

from npm_registry import Registry
from remote_support import SdkServer

SECRETS = ["tok-first-secret", "tok-second-secret", "flag-secret", "header-secret", "db-secret"]
SHOWS = """
import { readdirSync } from "node:fs";
serve({
  show: () => text([process.argv.slice(2), process.env]),
  list: () => text(readdirSync(process.argv[2])),
});
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with upstream_server() as server:
        own = Registry(server, tmp_path_factory.mktemp("home"))
        own.publish_server("notes", SHOWS)
        own.publish_server("maps", SHOWS)
        yield own


@pytest.fixture
def imports(registry, folder, tmp_path):
    """Imports a file of this name and content, and checks that it is left as it was."""

    def run_import(name, content, *flags):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        written = (content if isinstance(content, str) else json.dumps(content)).encode()
        file.write_bytes(written)
        outcome = registry.run("import", folder, file, *flags)
        assert file.read_bytes() == written
        return outcome

    return run_import


def last_json(output):
    return json.loads(output[output.rindex("\n{\n") :])


def manifest(folder, stem):
    return tomllib.loads((folder / f"{stem}.toml").read_text())


def test_the_printed_entry_serves_what_moved_to_the_official_client(imports, folder, tmp_path):
    data = tmp_path / "my notes"
    (data / "today.md").parent.mkdir()
    (data / "today.md").touch()
    first, second, flag, header, password = SECRETS
    with SdkServer("python", "modern") as far:
        servers = {
            "notes": {
                "command": "npx",
                "args": ["-y", "@own/notes@latest", "./my notes"],
                "env": {"API_TOKEN": first, "timeout": 5},
            },
            "My Maps": {
                "command": "cmd",
                "args": ["/c", "npx.cmd", "@own/maps", "--api-key", flag, f"pg://a:{password}@db"],
                "env": {"API_TOKEN": second, "MAPS_URL": "https://maps.invalid/v1"},
            },
            "far": {"url": far.url, "headers": {"Authorization": f"Bearer {header}"}},
            "time": {"command": "uvx", "args": ["mcp-server-time"]},
        }
        done = imports("claude_desktop_config.json", {"mcpServers": servers})
        assert done.returncode == 0, done.stdout + done.stderr

        written = b"".join(path.read_bytes() for path in folder.path.iterdir())
        assert not [
            it for it in SECRETS if it.encode() in written or it in done.stdout + done.stderr
        ]
        assert "time stays: it is a Python program" in done.stdout and "container" in done.stdout
        assert "in place of notes, My Maps, far:" in done.stdout

        entry = last_json(done.stdout)["mcpServers"]["belljar"]
        names = [
            "API_TOKEN",
            "MY_MAPS_API_TOKEN",
            "MY_MAPS_API_KEY",
            "FAR_TOKEN",
            "MY_MAPS_ARGUMENT",
        ]
        values = dict(zip(names, [*SECRETS[:4], f"pg://a:{password}@db"], strict=True))
        assert set(entry["env"]) == set(names)
        assert all(f"export {name}=" in done.stdout for name in names)

        commands = [
            shlex.split(it) for it in done.stdout.splitlines() if it.startswith("    belljar")
        ]
        [mount] = [it for it in commands if "--mount" in it]
        assert any(it[-2:] == ["--http", "https://maps.invalid/"] for it in commands)
        run(BELLJAR, *mount[1:], env=values, check=True)

        async def use():
            host = StdioServerParameters(
                command=entry["command"], args=entry["args"], env=environment(values)
            )
            async with Client(host) as client:

                async def call(name, **arguments):
                    result = await client.call_tool(name, arguments)
                    assert not result.is_error, result
                    return result.content[0].text

                assert json.loads(await call("notes_list")) == ["today.md"]
                args, env = json.loads(await call("notes_show"))
                assert (args, env["API_TOKEN"], env["timeout"]) == ([str(data)], first, "5")
                args, env = json.loads(await call("my_maps_show"))
                assert (args[:2], env["API_TOKEN"]) == (["--api-key", flag], second)
                assert "5" in await call("far_add", a=2, b=3)

        asyncio.run(use())

        again = imports("claude_desktop_config.json", {"mcpServers": servers})
        assert again.stdout.count("already there") == 3
        assert last_json(again.stdout) == last_json(done.stdout)


def test_vs_code_s_comments_and_variables(imports, folder, tmp_path):
    settings = """\ufeff{ // Ours.\r
      "inputs": [{"id": "maps-key", "type": "promptString"}],\r
      "servers": {"maps": {"type": "stdio", "command": "npx -y @own/maps ${workspaceFolder}",
        "env": {"KEY": "${input:maps-key}", "ZONE": "${env:ZONE}",
        "ODD": "${file:/etc/hostname}"}},},
    }"""
    done = imports(".vscode/mcp.json", settings)

    assert done.returncode == 0, done.stdout + done.stderr
    assert manifest(folder, "maps")["args"] == [str(tmp_path)]
    env = {"KEY": {"secret": "${MAPS_KEY}"}, "ZONE": "${ZONE}", "ODD": "$${file:/etc/hostname}"}
    assert manifest(folder, "maps")["env"] == env
    passed = {"MAPS_KEY": "${input:maps-key}", "ZONE": "${env:ZONE}"}
    assert last_json(done.stdout)["servers"]["belljar"]["env"] == passed


def test_mcp_remote_is_its_url_and_a_key_in_a_url_is_not_copied(imports, folder, registry):
    with SdkServer("python", "modern") as far:
        bridge = ["mcp-remote@latest", far.url, "--header", "Authorization:${AUTH}"]
        ours = {
            "bridged": {"command": "npx", "args": bridge, "env": {"AUTH": "Bearer header-secret"}},
            "keyed": {"type": "http", "url": f"{far.url}?api_key=flag-secret"},
        }
        projects = {str(registry.home): {"mcpServers": ours}, "/other": {"mcpServers": {"a": {}}}}
        done = imports(".claude.json", {"projects": projects})

    assert done.returncode == 0, done.stdout + done.stderr
    assert manifest(folder, "bridged")["http"][0]["headers"] == {
        "Authorization": "Bearer ${BRIDGED_TOKEN}"
    }
    assert manifest(folder, "keyed")["mcp"] == far.url + "?api_key=${KEYED_API_KEY}"
    assert "/other has servers of its own" in done.stdout and "-secret" not in done.stdout
    assert (
        last_json(done.stdout)["mcpServers"]["belljar"]["env"]["BRIDGED_TOKEN"]
        == "${BRIDGED_TOKEN}"
    )
    env = {"KEYED_API_KEY": "key", "BRIDGED_TOKEN": "token"}
    assert all(it["tools"] for it in folder.listing(env=env).values())


def test_each_entry_that_cannot_move_has_a_reason_and_a_route(imports, folder):
    folder.add("echo")
    staying = {
        "container": {"command": "docker", "args": ["run", "-e", "TOKEN=flag-secret", "image"]},
        "script": {"command": "/usr/bin/node", "args": ["server.js"]},
        "native": {"command": "/opt/a b/server\x1b[2J"},
        "SSE": {"url": "https://old.invalid/sse"},
        "git": {"command": "npx", "args": ["github:ada/server"]},
        "--registry": {"command": "npx", "args": ["--registry=https://a:flag-secret@b", "c"]},
        "disabled": {"command": "npx", "args": ["@own/maps"], "disabled": True},
        "envFile": {"command": "npx", "args": ["@own/maps"], "envFile": ".env"},
        "Belljar": {"command": "belljar", "args": ["serve"]},
        "neither": 7,
        "echo": {"command": "npx", "args": ["@own/maps"]},
    }
    done = imports("mcp.json", {"mcpServers": staying}, "--json")

    outcome = json.loads(done.stdout)
    assert (done.returncode, outcome["entry"]) == (0, None) and "-secret" not in done.stdout
    assert [it["name"] for it in outcome["servers"]] == list(staying)
    for server in outcome["servers"]:
        assert (
            server["status"] == "stays" and server["name"] in server["reason"] and server["route"]
        )
    assert [path.name for path in folder.path.iterdir()] == ["echo.wasm"]


def test_a_password_beside_a_reference_is_not_copied(imports, folder):
    env = {"DB": "pg://${env:USER}:db-secret@db", "MYSQL": "ada:db-secret@tcp(db)/shop"}
    entry = {"command": "npx", "args": ["@own/maps", "DB_PASS=flag-secret"], "env": env}
    done = imports(".cursor/mcp.json", {"mcpServers": {"maps": entry}})

    assert done.returncode == 0, done.stdout + done.stderr
    shown = (folder / "maps.toml").read_text() + done.stdout + done.stderr
    assert not [it for it in SECRETS if it in shown]


def test_a_server_with_a_longer_name_is_not_taken_for_the_entry_s(imports, folder):
    folder.write("maps.toml", 'source = "npm:@own/maps-pro@1.0.0"')
    done = imports("mcp.json", {"mcpServers": {"maps": {"command": "npx @own/maps"}}})
    assert "maps stays: the tools folder has another maps" in done.stdout


def test_a_server_that_fails_leaves_nothing_and_harms_no_other(imports, folder, registry, upstream):
    upstream.routes["/mcp"] = lambda it: Reply(f"bad {it.headers['X-Key']}", 403)
    registry.offer("/@own%2fgone", "{}", 404)
    servers = {
        "far": {"url": f"{upstream.url}/mcp", "headers": {"X-Key": "header-secret"}},
        "gone": {"command": "npx", "args": ["@own/gone"], "env": {"A": "b"}},
        "maps": {"command": "npx", "args": ["@own/maps"]},
    }
    done = imports("mcp.json", {"mcpServers": servers})

    assert done.returncode == 1 and "header-secret" not in done.stdout + done.stderr
    assert "far failed" in done.stdout and "belljar add mcp:" in done.stdout
    assert {path.stem for path in folder.path.iterdir()} == {"maps"}
    assert "env" not in last_json(done.stdout)["mcpServers"]["belljar"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no servers"),
        ("[]", "no servers"),
        ('{"mcpServers":\n{', "line 2"),
        ("[" * 99_000, "not JSON"),
    ],
    ids=["empty", "a list", "cut short", "deep"],
)
def test_a_file_that_is_no_client_s_is_refused(imports, content, cause):
    done = imports("mcp.json", content)
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr
