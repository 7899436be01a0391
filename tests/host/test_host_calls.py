"""Wrong arguments and failing tools, over MCP and from the command line."""

import json

import pytest
from support import belljar, error_type, text, wat
from support.unruly import fails

ESCAPES = "\x1b[2J\x1b]0;title\x07\r\x9b31m"


@pytest.fixture
def counter(folder):
    folder.write("counter.wasm", wat.taking('"count" u8'))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"count": 256}, ["count", "0", "255"]),
        ({"count": -1}, ["count", "0", "255"]),
        ({"count": 1.5}, ["count", "integer"]),
        ({"count": "three"}, ["count", "integer"]),
        ({"count": None}, ["count"]),
        ({}, ["count"]),
        ({"count": 1, "cuont": 2}, ["cuont"]),
    ],
    ids=json.dumps,
)
def test_wrong_arguments_name_the_field_and_what_was_expected(counter, serve, arguments, words):
    host = serve()
    result = host.call("counter_run", arguments)
    assert error_type(result) == "invalid_arguments"
    assert all(word in text(result) for word in words), text(result)
    assert host.call("counter_run", {"count": 3.0})["structuredContent"] == {"result": 3}


def test_a_self_described_tool_gets_only_arguments_that_fit(folder, serve):
    schema = {"type": "object", "properties": {"limit": {"type": "integer", "maximum": 20}}}
    folder.write("picky.wasm", wat.self_described({"run": schema}))
    host = serve()
    result = host.call("picky_run", {"limit": 21})
    assert error_type(result) == "invalid_arguments"
    assert "limit" in text(result)
    assert "20" in text(result)
    assert error_type(host.call("picky_run", {"limit": 3.0})) is None


@pytest.mark.parametrize("arguments", [{}, {"arguments": None}])
def test_absent_or_null_arguments_are_an_empty_object(folder, serve, arguments):
    folder.add("unruly")
    reply = serve().request("tools/call", {"name": "unruly_ping"} | arguments)
    assert text(reply["result"]) == "pong"


@pytest.mark.parametrize(
    ("function", "expected"),
    [("fail", "tool_error"), ("complain", "tool_error"), ("panic", "trap")],
)
def test_an_error_or_a_panic_carries_its_message(folder, serve, function, expected):
    folder.add("unruly")
    assert "the kettle broke" in fails(serve(), expected, function, message="the kettle broke")


def test_a_tool_that_exits_ends_only_its_call(folder, serve):
    folder.add("unruly")
    assert "exit" in fails(serve(), "trap", "exit")


def test_a_manifest_renames_describes_and_hides(folder, serve):
    manifest = """
        prefix = "u"
        [tools.ping]
        description = "Says pong."
        [tools.look_around]
        hidden = true
    """
    folder.add("unruly", manifest)
    host = serve()
    tools = host.tools()
    assert tools["u_ping"]["description"] == "Says pong."
    assert "u_look_around" not in tools
    assert host.reply(host.start_call("u_look_around"))["error"]["code"] == -32602


def test_call_prints_the_result_alone_on_stdout(folder):
    folder.add("echo")
    called = folder.call("echo", {"text": "hello"})
    assert (called.returncode, called.stdout) == (0, "hello\n")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [(["ecko", "{}"], "belljar list"), (["echo", "{text"], "JSON"), (["echo", "[]"], "object")],
)
def test_call_explains_a_wrong_command(folder, arguments, word):
    folder.add("echo")
    called = belljar("call", *arguments, "--dir", folder)
    assert called.returncode != 0
    assert word in called.stderr


def test_call_says_why_a_tool_is_not_there(folder):
    folder.add("echo", "[limits]\ntimeuot = 1")
    called = folder.call("echo", {"text": "hello"})
    assert called.returncode != 0
    assert "timeuot" in called.stderr


@pytest.mark.parametrize(
    ("tool", "field"), [("print", "text"), ("fail", "message"), ("panic", "message")]
)
def test_control_characters_from_a_tool_are_inert_on_the_terminal(folder, tool, field):
    folder.add("unruly")
    called = folder.call(f"unruly_{tool}", {field: f"before{ESCAPES}after"}, "--trace")
    shown = called.stdout + called.stderr
    assert "before" in shown
    assert not set("\x1b\x07\x9b") & set(shown)


def test_control_characters_in_names_are_inert_on_the_terminal(folder):
    folder.write(f"bad{ESCAPES}.wasm", b"no component")
    folder.write("odd.wasm", wat.self_described({f"name{ESCAPES}": "no schema", ESCAPES: {}}))
    listed = belljar("list", folder)
    assert "bad" in listed.stdout + listed.stderr
    assert not set("\x1b\x07\x9b") & set(listed.stdout + listed.stderr)
