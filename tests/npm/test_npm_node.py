"""The engine's Node against Node itself: the programs of `node/cases` run in both."""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from node_routes import add_routes
from npm_registry import Registry
from support import Folder, Json, Session, Upstream, run, text, upstream_server

PROGRAMS = Path(__file__).parent / "node"
# The cases import undici, which the engine has built in.
LIBRARIES = Path(__file__).parents[2] / "npm/js/node_modules"
GROUPS = sorted({case.stem for case in (PROGRAMS / "cases").iterdir()} - {"support"})

LIMITS = {
    "spawn": "Starting a child process (true)",
    "exec": "Starting a child process (true)",
    "execSync": "Starting a child process (true)",
    "socket": "Opening a socket",
    "tls": "Opening a socket",
    "listen": "Listening on a port",
    "webSocket": "WebSocket",
    "http2": "http2.connect",
    "dns": "dns.lookup",
    "addon": "The native add-on ./native.node",
    "worker": "worker_threads.Worker",
    "context": "vm.runInNewContext",
    "evalAsync": "An async function made by eval",
    "webAssembly": "WebAssembly",
    "brotli": "zlib.brotliCompressSync",
    "rsaKeys": "Generating a key pair of type rsa",
    "locale": "The locale de-DE",
    "sorting": "The locale sv",
    "shortTag": "AES-GCM without a 16-byte tag",
    "asyncFilter": "fs.cp with an async filter",
    "timeZone": "timeZone: Asia/Tokyo",
    "watch": "fs.watch",
    "ownFiles": "only /tmp and writable mounts can change",
    "unmounted": "only /tmp and writable mounts can change",
}


@pytest.fixture(scope="module")
def web() -> Iterator[Upstream]:
    with upstream_server() as server:
        add_routes(server)
        yield server


@pytest.fixture(scope="module")
def given(web: Upstream, tmp_path_factory: pytest.TempPathFactory) -> Json:
    keys = json.loads(run("node", PROGRAMS / "keys.js").stdout)
    return {"url": web.url, "folder": str(tmp_path_factory.mktemp("data")), "keys": keys}


@pytest.fixture(scope="module")
def cases(own: Registry, given: Json, tmp_path_factory: pytest.TempPathFactory) -> Folder:
    files = {str(path.relative_to(PROGRAMS)): path.read_text() for path in PROGRAMS.rglob("*.*js")}
    folder = Folder(tmp_path_factory.mktemp("cases"))
    folder.write(
        "cases.toml",
        f"""
        mount = [{{ host = "{given["folder"]}", guest = "/data", write = true }}]
        [[http]]
        allow = "{given["url"]}/"
        methods = ["GET", "HEAD", "POST", "PUT", "PATCH"]
        [limits]
        timeout = "100s"
        """,
    )
    own.add(folder, own.publish_server("cases", "", files | {"native.node": b"\x7fELF"}))
    return folder


@pytest.fixture(scope="module")
def sandboxed(cases: Folder, given: Json) -> Iterator[Callable[..., Any]]:
    with Session(cases) as session:

        def call(tool: str, **arguments: Any) -> Any:
            result = session.call(
                f"cases_{tool}", arguments | {"given": given | {"folder": "/data"}}
            )
            assert not result.get("isError"), text(result) + session.stderr
            return json.loads(text(result))

        yield call


@pytest.mark.parametrize("group", GROUPS)
def test_programs_give_nodes_answers(
    group: str, sandboxed: Callable[..., Any], given: Json, tmp_path: Path
) -> None:
    shutil.copytree(PROGRAMS, tmp_path / "node")
    (tmp_path / "node_modules").symlink_to(LIBRARIES)
    node = run("node", tmp_path / "node/print.js", group, json.dumps(given))
    assert node.returncode == 0, node.stderr
    assert sandboxed("run", group=group) == json.loads(node.stdout)


@pytest.mark.parametrize("name", LIMITS)
def test_what_cannot_work_fails_by_name(name: str, sandboxed: Callable[..., Any]) -> None:
    assert LIMITS[name] in sandboxed("limit", name=name)["message"]


def test_files_timers_and_the_clock_carry_on_after_the_snapshot(cases: Folder) -> None:
    assert json.loads(cases.call("cases_carried").stdout) == ["before and after", "timer", True]


def test_no_two_instances_share_a_random_sequence(cases: Folder) -> None:
    draws = [json.loads(cases.call("cases_draw").stdout) for _ in range(2)]
    assert len({value for draw in draws for value in draw}) == 4


@pytest.mark.parametrize(
    ("tool", "words"), [("exit", "leaving with 3"), ("crash", "TypeError: cannot read property")]
)
def test_a_process_that_ends_fails_its_call_and_the_next_one_works(
    cases: Folder, given: Json, tool: str, words: str
) -> None:
    with Session(cases) as session:
        result = session.call(f"cases_{tool}")
        assert result["isError"]
        assert "carried on" not in text(result)
        assert not Path(given["folder"], "after-exit").exists()
        assert words in text(result) or session.says(words)
        assert len(json.loads(session.call("cases_draw")["content"][0]["text"])) == 2
