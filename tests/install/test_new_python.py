"""The code in docs/python.md, and a Python project's questions, store and SQLite. One build."""

import os
import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from install_projects import BUILD_SECONDS, NAME, Project, shown_code
from support import BELLJAR, ERAS, LEGACY, Folder, Reply, Session, error_type, eventually, run, text
from support.dev import Dev
from support.unruly import allow, mount

ASKS = 'ask = ["elicitation", "sampling", "roots"]\n'
CAPABILITIES = {"elicitation": {}, "sampling": {}, "roots": {}}
COUNT = "SELECT count(*) FROM incidents"
INSERT = "INSERT INTO incidents VALUES ('cart', 'Slow')"


def make_database(path, journal="DELETE"):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal}")
        connection.execute("CREATE TABLE incidents (service, title)")
        connection.execute("INSERT INTO incidents VALUES ('cart', 'Out of memory')")
    return path


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = Project.new(BELLJAR.parent, tmp_path_factory.mktemp("manual"), "python")
    *tools, tests = shown_code("python.md", "python")
    with (made.path / "app.py").open("a") as app:
        app.write("\n".join(["import lasting", *tools]))
    (made.path / "test_manual.py").write_text(tests)
    shutil.copy(os.path.dirname(__file__) + "/ordinary/lasting.py", made.path)
    make_database(Folder(made.path / "data") / "carried.db")
    made.build()
    tools = Folder(made.path.parent / "tools")
    shutil.copy(made.path / f"{NAME}.wasm", tools / "my.wasm")
    assert not tools.listing(timeout=600)["my.wasm"].get("error")
    return made


@pytest.fixture
def start(project, folder, serve):
    def start(manifest="", **options):
        folder.write("my.toml", manifest)
        shutil.copy(project.path / f"{NAME}.wasm", folder / "my.wasm")
        return serve(**options)

    return start


@pytest.fixture
def data(tmp_path):
    return Folder(tmp_path / "data")


def value(result):
    assert not result.get("isError"), result
    return result.get("structuredContent") or text(result)


def converse(host: Session, tool, arguments, *answers):
    """Gives each answer to one question, and returns the questions and the result."""
    asked, left = [], list(answers)
    if not host.meta:
        earlier, call = len(host.messages), host.start_call(tool, arguments)

        def unanswered():
            questions = [it for it in host.messages[earlier:] if "method" in it and "id" in it]
            return next(iter(questions[len(asked) :]), None)

        while left:
            asked.append(host.until(unanswered))
            host.send({"id": asked[-1]["id"], "result": left.pop(0)})
        return asked, host.result(call)
    result = host.call(tool, arguments)
    while left:
        asked += result["inputRequests"].values()
        replies = {key: left.pop(0) for key in result["inputRequests"]}
        again = {"requestState": result["requestState"], "inputResponses": replies}
        result = host.result(
            host.start("tools/call", {"name": tool, "arguments": arguments} | again)
        )
    return asked, result


def accept(**content):
    return {"action": "accept", "content": content}


def test_the_manuals_tests_pass_with_no_host(project):
    assert "Ran 5 tests" in project.shell("make test")


def test_an_edit_of_the_same_size_and_time_is_not_taken_from_the_last_build(project, tmp_path):
    copy = shutil.copytree(project.path, tmp_path / "copy", symlinks=True)
    app, times = copy / "app.py", (copy / "app.py").stat()
    app.write_text(app.read_text().replace("import lasting", "import missing"))
    os.utime(app, ns=(times.st_atime_ns, times.st_mtime_ns))
    (copy / f"{NAME}.wasm").unlink()
    assert list((copy / "__pycache__/bundle").rglob("app.*.pyc"))
    assert "No module named 'missing'" in run("make", cwd=copy, timeout=BUILD_SECONDS).stderr


def test_a_renamed_or_deleted_file_makes_the_component_stale(project, tmp_path):
    copy = shutil.copytree(project.path, tmp_path / "copy", symlinks=True)
    assert run("make", "--question", cwd=copy).returncode == 0
    moved = (copy / "data/carried.db").rename(copy / "data/moved.db")
    assert run("make", "--question", cwd=copy).returncode == 1
    moved.unlink()
    assert run("make", "--question", cwd=copy).returncode == 1


def test_two_tools_cannot_have_one_name(start):
    assert "two tools are named slip" in text(start().call("my_slip", {"name": "twice"}))


def test_the_manuals_tool_knows_time_zones(start):
    said = start().call("my_local_time", {"when": "2027-07-04T10:00:00Z", "zone": "Europe/Oslo"})
    assert value(said) == {"time": "2027-07-04T12:00:00+02:00", "is_weekend": True}


def test_the_manuals_request_is_made(start, upstream):
    host = start(allow(f"{upstream.url}/") + f'[env]\nOPS_URL = "{upstream.url}"')
    upstream.routes["/v1/services/cart"] = Reply('{"status": "up"}')
    assert value(host.call("my_status", {"service": "cart"})) == "up"


@pytest.mark.parametrize("era", ERAS)
def test_the_user_fills_in_a_form_and_confirms(start, era):
    host, cart = start(ASKS, era=era, capabilities=CAPABILITIES), {"service": "cart"}
    asked, result = converse(host, "my_scale", cart, accept(replicas=3), accept())
    assert value(result) == "Scaled cart to 3."
    assert asked[0]["params"]["requestedSchema"] == {
        "type": "object",
        "properties": {
            "replicas": {"type": "integer", "description": "How many to run."},
            "reason": {"type": "string"},
        },
        "required": ["replicas"],
    }
    assert asked[1]["params"]["message"].endswith("Scale cart to 3?")
    for answers in [[{"action": "cancel"}], [accept(replicas=3), {"action": "decline"}]]:
        assert value(converse(host, "my_scale", cart, *answers)[1]) == "Left alone."


@pytest.mark.parametrize("content", [{}, {"replicas": "3"}, {"replicas": 1, "reason": 2}])
def test_an_answer_that_does_not_fit_the_form_is_refused(start, content):
    host = start(ASKS, era=LEGACY, capabilities=CAPABILITIES)
    _, result = converse(host, "my_scale", {"service": "cart"}, accept(**content))
    assert error_type(result) == "invalid_arguments" and "answer must have" in text(result)


@pytest.mark.parametrize("era", ERAS)
def test_the_clients_model_and_folders_are_asked_for(start, era):
    said = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Fine."}}
    roots = {"roots": [{"uri": "file:///work", "name": "work"}]}
    host = start(ASKS, era=era, capabilities=CAPABILITIES)
    asked, result = converse(host, "my_survey", {}, said, roots, roots, roots)
    assert asked[0]["params"]["maxTokens"] == 5
    assert value(result) == {"opinion": "Fine.", "folders": roots["roots"], "both": ["a", "b"]}


def test_a_tool_can_tell_that_it_may_not_ask(start):
    assert value(start(capabilities=CAPABILITIES).call("my_survey")) == {"opinion": None}


def test_an_error_in_a_task_group_keeps_its_message(start):
    assert text(start().call("my_fails_in_a_task")) == "the real cause"


def test_an_errors_type_file_and_line_reach_the_console(project, tmp_path):
    quick = Folder(tmp_path / "quick")
    quick.write("Makefile", f"my.wasm:\n\tcp '{project.path / NAME}.wasm' $@\n")
    with Dev("quick", cwd=tmp_path) as dev:
        arguments = {"path": "data/carried.db", "statements": [COUNT], "then": "raise"}
        eventually(lambda: "KeyError: 'name' (lasting.py:" in dev.call("my_sql", arguments))


def test_an_errors_place_is_in_the_authors_code_and_not_the_templates(start):
    host = start("[store]")
    for name, kind in [("file", "FileNotFoundError"), ("import", "ModuleNotFoundError")]:
        said = text(host.call("my_slip", {"name": name}))
        assert re.fullmatch(rf"{kind}: .* \(lasting\.py:\d+, in slip\)", said)
    assert "(lasting.py:" in text(stored(host, "update", "key", "not a function"))


def test_a_value_that_is_not_whole_text_is_no_trap(start):
    host = start()
    assert value(host.call("my_slip", {"name": "attributes"})) == "done"
    assert value(host.call("my_slip", {"name": "text"})) == "a\ufffd"
    assert value(host.call("my_slip", {"name": "structure"})) == {"a\ufffd": ["a\ufffd"]}
    failed = host.call("my_slip", {"name": "error"})
    assert (error_type(failed), text(failed)) == ("tool_error", "a\ufffd")


def test_the_client_gets_the_log_messages_that_it_asked_for(start):
    host = start(era=LEGACY)
    host.request("logging/setLevel", {"level": "info"})
    assert not host.call("my_chatter").get("isError")

    def logged():
        said = [it["params"] for it in host.messages if it.get("method") == "notifications/message"]
        return len(said) >= 2 and [(it["level"], it["data"]) for it in said]

    assert host.until(logged) == [("warning", "Careful"), ("error", "{'code': 7}")]


def test_a_file_is_written_to_a_mount(start, data):
    start(mount(data, write=True)).call("my_write", {"path": "/data/a.txt", "text": "Blåbær"})
    assert (data / "a.txt").read_text() == "Blåbær"


def stored(host, operation, *arguments):
    return host.call("my_stored", {"operation": operation, "arguments": arguments})


def test_values_outlast_their_host(start):
    first = start("[store]")
    for key, kept in [("b", {"bær": [1, None]}), ("a", False), ("gone", 1)]:
        value(stored(first, "set", key, kept))
    value(stored(first, "delete", "gone"))
    first.close()
    second = start("[store]")
    assert value(stored(second, "keys")) == {"value": ["a", "b"]}
    found = [value(stored(second, "get", key, "none"))["value"] for key in ["a", "b", "gone"]]
    assert found == [False, {"bær": [1, None]}, "none"]


def test_no_update_from_two_hosts_is_lost(start, serve):
    hosts = [start("[store]"), serve()]
    calls = [
        (host, host.start_call(tool, arguments))
        for number, host in enumerate(hosts * 10)
        for tool, arguments in [("my_enlist", {"number": number}), ("my_note", {"text": "x"})]
    ]
    for host, call in calls:
        value(host.result(call))
    assert sorted(value(stored(hosts[0], "get", "list"))["value"]) == list(range(20))
    assert value(stored(hosts[0], "get", "count")) == {"value": 20}
    assert value(stored(hosts[0], "get", "latest")) == {"value": ["x"] * 10}


def test_a_change_that_returns_nothing_loses_nothing(start):
    host = start("[store]")
    value(stored(host, "set", "list", [1]))
    assert "must return the new value" in text(host.call("my_slip", {"name": "update"}))
    assert value(stored(host, "get", "list")) == {"value": [1]}


def test_the_stores_refusals_say_why(start):
    assert "[store]" in text(stored(start(), "get", "a"))
    host = start("[store]")
    value(stored(host, "set", "word", "one"))
    for refused in [stored(host, "increment", "word"), stored(host, "set", "k" * 2000, 1)]:
        assert error_type(refused) == "tool_error" and "Error_" not in text(refused)
    for operation, *rest in [["get"], ["set", 1], ["delete"], ["increment"], ["update", None]]:
        assert "a key must be text, not int" in text(stored(host, operation, 12, *rest))
    for by in [1.5, 2**63]:
        assert "a counter takes a whole number" in text(stored(host, "increment", "n", by))


def sql(host, *statements, path="/data/ops.db", **arguments):
    return host.call("my_sql", {"path": path, "statements": statements} | arguments)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_database_on_a_read_only_mount_is_read(start, data, journal):
    make_database(data / "ops.db", journal)
    host = start(mount(data))
    assert value(host.call("my_incidents", {"service": "cart"})) == {"result": ["Out of memory"]}
    assert "readonly database" in text(sql(host, INSERT))
    assert os.listdir(data) == ["ops.db"]


def test_a_read_only_call_reads_a_writable_mount_with_no_lock(start, data):
    make_database(data / "ops.db")
    host = start(mount(data, write=True) + "[tools.sql]\nread_only = true")
    assert error_type(sql(host, COUNT)) == "read_only"
    assert value(sql(host, COUNT, path="file:/data/ops.db?mode=ro&nolock=1")) == {"rows": [[1]]}


def test_a_carried_database_is_read(start):
    assert value(sql(start(), COUNT, path="data/carried.db")) == {"rows": [[1]]}


def test_a_log_with_changes_is_refused_rather_than_passed_over(start, data):
    with closing(sqlite3.connect(make_database(data / "ops.db", "WAL"))) as writer:
        writer.execute(INSERT)
        writer.commit()
        assert "journal_mode = DELETE" in text(sql(start(mount(data)), COUNT))


def test_a_large_sort_needs_no_temporary_folder(start, data):
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000)"
    sort = f"{rows} SELECT count(*) FROM (SELECT DISTINCT randomblob(1000) FROM n)"
    assert value(sql(start(mount(data, write=True)), sort)) == {"rows": [[5000]]}


@pytest.mark.parametrize("ending", ["raise", "forget"])
def test_a_call_that_does_not_commit_leaves_no_lock(start, data, ending):
    make_database(data / "ops.db")
    host = start(mount(data, write=True))
    sql(host, INSERT, then=ending)
    assert os.listdir(data) == ["ops.db"]
    assert value(sql(host, INSERT, COUNT)) == {"rows": [[2]]}


def test_the_lock_of_a_stopped_call_is_removed_once_it_is_old(start, data):
    make_database(data / "ops.db")
    stopped = start(mount(data, write=True))
    stopped.start_call("my_sql", {"path": "/data/ops.db", "statements": [INSERT], "then": "hang"})
    eventually((data / "ops.db-journal").exists)
    stopped.process.kill()
    stopped.wait()

    host = start(mount(data, write=True))
    assert "database is locked" in text(sql(host, COUNT, unlock=600))
    os.utime(data / "ops.db.lock", (time.time() - 700,) * 2)
    assert value(sql(host, INSERT, COUNT, unlock=600)) == {"rows": [[2]]}
    assert os.listdir(data) == ["ops.db"]
