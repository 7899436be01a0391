"""Ordinary code gives right answers in a new project. Each language's is built once."""

import base64
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from install_projects import NAME, Project
from support import BELLJAR, Folder, Reply, Session, upstream_server
from support.replay import assert_replays, recorded_posts
from support.unruly import allow, mount

ORDINARY = Path(__file__).parent / "ordinary"
PACKAGES = "python-dateutil==4.0.0\npytz==2026.6\n"


class Served:
    """A built project, which may reach two servers."""

    def __init__(self, project, folder, session, servers):
        self.project, self.folder, self.session = project, folder, session
        self.api, self.other = servers

    def call(self, tool, **arguments):
        return self.session.call(f"my_{tool}", arguments)

    def data(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result
        return result.get("structuredContent") or result["content"][0]["text"]

    def error(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result["isError"] and "crashed" not in str(result), result
        return result["content"][0]["text"]

    def send(self, path, **arguments):
        self.api.requests.clear()
        return json.loads(self.data("send", url=self.api.url + path, **arguments))

    def place(self, file, text):
        lines = (self.project.path / file).read_text().splitlines()
        [number] = [at for at, line in enumerate(lines, 1) if text in line]
        return f"{file}:{number}"


@contextmanager
def serving(project, grants=""):
    project.build()
    folder = Folder(project.path / "tools")
    with upstream_server() as api, upstream_server() as other:
        writes = ['methods = ["GET", "POST"]', "approve = false"]
        rules = [allow(f"{it.url}/open/", *writes) for it in [api, other]]
        folder.write("my.toml", "".join(rules) + grants)
        shutil.copy(project.path / f"{NAME}.wasm", folder / "my.wasm")
        assert not folder.listing(timeout=600)["my.wasm"].get("error")
        with Session(folder) as session:
            yield Served(project, folder, session, [api, other])


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    project = Project.new(BELLJAR.parent, tmp_path_factory.mktemp("ordinary"), "python")
    shutil.copy(ORDINARY / "ordinary.py", project.path)
    append(project.path / "app.py", "import ordinary\n")
    append(project.path / "requirements.txt", PACKAGES)
    Folder(project.path / "data").write("two words.txt", "Blåbær")
    for private in [".env", "data/.env", "token.txt"]:
        (project.path / private).write_text("secret")
    mounted = Folder(project.path.parent / "mounted")
    mounted.write("note.txt", "From the mount.")
    with serving(project, mount(mounted)) as served:
        yield served


@pytest.fixture(scope="module")
def js(tmp_path_factory):
    project = Project.new(BELLJAR.parent, tmp_path_factory.mktemp("ordinary"), "js")
    shutil.copy(ORDINARY / "either.js", project.path)
    append(project.path / "tools.ts", 'export * from "./either.js";\n')
    with serving(project) as served:
        yield served


@pytest.fixture(params=["python", "js"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("library", ["zoneinfo", "dateutil", "pytz"])
def test_python_knows_time_zones(python, library):
    assert python.data("oslo", library=library) == "2027-01-04T11:00:00+01:00"


def test_python_may_import_late(python):
    expected = {"day": "2027-01-04", "codec": "9b", "median": 2, "listed": True}
    assert python.data("lazy") == expected | {"version": "2026.6"}


def test_python_carries_its_code_and_data_and_nothing_else(python):
    assert python.data("read", path="data/two words.txt") == "Blåbær"
    assert python.data("read", path="/data/note.txt") == "From the mount."
    assert "FileNotFoundError" in python.error("read", path="token.txt")
    others = [it for it in python.data("files")["result"] if not it.endswith(".py")]
    assert others == ["data/two words.txt"]


def test_python_rolls_anew_in_each_call(python):
    assert python.data("dice") != python.data("dice")


def test_python_may_be_async(python):
    assert python.data("doubles", numbers=[1, 2]) == {"result": [2, 4]}
    assert python.data("runs_its_own_loop") == {"result": 42}


def test_a_python_error_has_its_type_file_and_line(python):
    inner = python.place("ordinary.py", 'user["name"]')
    called = python.folder.call("my_fails", {"how": "key"}, "--trace")
    assert called.stdout.startswith(f"KeyError: 'name' ({inner}, in name_of)\n")
    assert python.place("ordinary.py", "name_of({})") in called.stdout
    assert "SystemExit: 3" in python.error("fails", how="exit")
    assert "cannot hold object" in python.error("fails", how="result")


def test_python_takes_schemas_from_type_hints(python):
    tool = python.session.tools()["my_postpone"]
    years = {"type": "integer", "description": "How long.", "minimum": 1, "default": 1}
    given = tool["inputSchema"]
    assert given["properties"]["years"] == years and given["required"] == ["incident"]
    for incident in [given["properties"]["incident"], tool["outputSchema"]]:
        assert incident["required"] == ["day", "level"]
        assert incident["properties"]["level"] == {"type": "string", "enum": ["low", "high"]}
        assert incident["properties"]["owners"]["items"]["required"] == ["team"]
    assert tool["title"] == "Postpone"
    assert tool["annotations"].items() >= {"idempotentHint": True, "destructiveHint": False}.items()


def test_python_gets_the_types_that_it_asked_for(python):
    incident = {"day": "2027-01-04", "level": "high", "cost": "0.10", "owners": [{"team": "sre"}]}
    assert python.data("postpone", incident=incident, years=2.0) == incident | {"day": "2029-01-04"}
    assert python.data("postpone", incident=incident | {"cost": None})["cost"] is None
    for key, wrong in [("day", "soon"), ("cost", "much"), ("level", "mid")]:
        refused = python.call("postpone", incident=incident | {key: wrong})
        assert "invalid_arguments" in refused["_meta"].values()
        assert key in refused["content"][0]["text"]


@pytest.mark.parametrize(
    ("given", "got"),
    [
        ({"many": [1.0, 2]}, "[1, 2]"),
        ({"many": [1.5, 2.7]}, "[1.5, 2.7]"),
        ({"many": ["007"]}, "['007']"),
        ({"many": {"a": 1.5}}, "{'a': 1.5}"),
        ({"one": 1.5}, "1.5"),
        ({"one": {"value": 7}}, "Count(value=7, parts=[])"),
        ({"one": {"value": "007"}}, "Code(value='007', length=3)"),
    ],
)
def test_a_union_is_read_as_the_type_that_the_value_has(python, given, got):
    assert python.data("received", **given) == got


def test_a_wrong_value_deep_in_a_python_argument_is_explained(python):
    assert "types of Count" in python.error("received", one={"value": 1, "parts": [{"value": 1.5}]})
    assert "a decimal number" in python.error("received", levels={"low": "1,5"})
    levels = python.session.tools()["my_received"]["inputSchema"]["properties"]["levels"]
    assert levels["anyOf"][0]["propertyNames"]["enum"] == ["low", "high"]


def test_python_sends_text_and_names_what_it_cannot_send(python):
    url = f"{python.api.url}/open/a"
    assert python.data("sloppy", url=url) == {"result": 200}
    assert python.api.requests[-1].body == "blå".encode()
    assert "urllib.parse.quote" in python.error("sloppy", url=f"{url} b")
    assert "cannot be sent: a b" in python.error("sloppy", url=url, header="a b")
    assert "not a method" in python.error("sloppy", url=url, method="a b")


def test_a_schema_may_still_be_given_to_the_decorator(python):
    assert python.data("by_schema", title="Dr") == {"title": "Dr"}
    assert "title" in python.error("by_schema", title="Professor")


def test_python_gives_images_and_progress(python):
    text, image = python.session.call("my_chart", meta={"progressToken": "p"})["content"]
    assert (text["text"], image["mimeType"]) == ("A chart.", "image/png")
    assert base64.b64decode(image["data"]) == b"\x89PNG"
    told = python.session.hear("notifications/progress")["params"]
    assert (told["progress"], told["total"], told["message"]) == (1, 2, "Drawing")


def test_a_python_timeout_covers_the_head_and_the_body(python):
    def stalled():
        yield b"Half"
        python.api.released.wait()

    python.api.routes |= {"/open/head": python.api.hold, "/open/body": Reply(stalled())}
    for path in ["/open/head", "/open/body"]:
        assert "in time" in python.error("send", url=python.api.url + path, timeout=0.5)


def test_python_sends_and_reads_large_bodies(python):
    python.api.routes["/open/echo"] = lambda request: Reply(request.body[-200_000:])
    assert python.send("/open/echo", body="ab", times=1 << 20)["body"] == "ab" * 100_000
    assert len(python.api.requests[0].body) == 2 << 20


def test_calls_replay(either, folder, upstream):
    shutil.copy(either.folder / "my.wasm", folder)
    folder.write("my.toml", recorded_posts(upstream))
    assert_replays(folder, upstream, "my_fickle", {"url": f"{upstream.url}/roll"})


def moved(to, status=302):
    return Reply("Moved.", status, {"Location": to})


@pytest.mark.parametrize(
    ("status", "method", "body"), [(302, "GET", b""), (303, "GET", b""), (307, "POST", b"form")]
)
def test_a_redirect_is_followed(either, status, method, body):
    either.api.routes["/open/old"] = moved("new", status)
    either.api.routes["/open/new"] = Reply("Here.", headers={"ETag": "v1"})
    assert either.send("/open/old", body="form") == {"status": 200, "body": "Here.", "etag": "v1"}
    last = either.api.requests[-1]
    assert (last.method, last.body, last.headers["Authorization"]) == (method, body, "mine")
    assert either.send("/open/old", follow=False)["status"] == status


def test_each_hop_is_checked_and_credentials_stay_with_their_origin(either):
    either.api.routes["/open/away"] = moved(f"{either.other.url}/open/there")
    assert either.send("/open/away")["status"] == 200
    assert either.other.requests.pop().headers["Authorization"] is None
    either.api.routes["/open/away"] = moved(f"{either.other.url}/closed")
    either.error("send", url=f"{either.api.url}/open/away")
    assert either.other.requests == []
    either.api.routes["/open/loop"] = moved("loop")
    either.api.requests.clear()
    endless = either.error("send", url=f"{either.api.url}/open/loop")
    assert "more than 20 redirects" in endless or "redirect count exceeded" in endless
    assert len(either.api.requests) == 21
