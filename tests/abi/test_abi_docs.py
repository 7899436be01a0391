"""Descriptions come from the `package-docs` section, which can never fail a load."""

from collections.abc import Callable

import pytest
from abi_support import docs_section, section
from support import Folder, Json, Session, component, text
from support.wat import assemble

Serve = Callable[..., Session]
MODULE_SECTION = 1


def describing_echo(function: Json | str) -> Json:
    return {"worlds": {"no-such-world": {"funcs": {"echo": function}}}}


def nested(docs: Json) -> bytes:
    return section(MODULE_SECTION, assemble("(module)") + docs_section(docs))


def add_echo(folder: Folder, sections: bytes) -> None:
    folder.write("echo.wasm", component("echo").read_bytes() + sections)


@pytest.mark.parametrize(
    "sections",
    [
        docs_section(describing_echo({"docs": "Says it back.\n"})),
        docs_section(describing_echo("Says it back."), version=0),
        docs_section(describing_echo({"docs": "Says it back.", "novel": 1}), version=9),
        docs_section(b"\1{") + docs_section(describing_echo("Says it back.")),
        nested(describing_echo("Says it back.")),
        nested(describing_echo("A part.")) + docs_section(describing_echo("Says it back.")),
        docs_section(
            {"worlds": {"w": {"funcs": {"echo": "In."}, "func_exports": {"echo": "Says it back."}}}}
        ),
    ],
    ids=["current", "old", "future", "after-broken", "nested", "outermost", "export-over-import"],
)
def test_a_comment_is_the_description(folder: Folder, serve: Serve, sections: bytes) -> None:
    add_echo(folder, sections)
    assert serve().tools()["echo"]["description"] == "Says it back."


@pytest.mark.parametrize(
    "content",
    [b"", b"\1", b"\1\xff\xfe", b"\1[]", b'\1{"worlds": {"w": {"funcs": 3}}}', b"\1" + b"[" * 9999],
    ids=["empty", "version-only", "binary", "array", "wrong-shape", "deep"],
)
def test_an_unreadable_section_is_ignored(folder: Folder, serve: Serve, content: bytes) -> None:
    add_echo(folder, docs_section(content))
    assert text(serve().call("echo", {"text": "hi"})) == "hi"


def test_a_huge_comment_is_cut(folder: Folder, serve: Serve) -> None:
    add_echo(folder, docs_section(describing_echo("€" * 100_000)))
    assert serve().tools()["echo"]["description"] == "€" * (8192 // 3)


def test_the_manifest_has_the_last_word(folder: Folder, serve: Serve) -> None:
    add_echo(folder, docs_section(describing_echo("The author's.")))
    folder.write("echo.toml", '[tools.echo]\ndescription = "The operator\'s."')
    assert serve().tools()["echo"]["description"] == "The operator's."


def test_comments_on_members_reach_the_schemas(folder: Folder, serve: Serve) -> None:
    interface = {
        "funcs": {"of-record": {"docs": "Returns the order."}},
        "types": {
            "order": {"items": {"order-id": "From the receipt."}},
            "point": {"items": {"x": "Eastwards."}},
            "colour": {"items": {"dark-green": "As moss."}},
            "figure": {"items": {"circle": "Its radius."}},
        },
    }
    world = {"types": {"report": {"items": {"status-code": "As in HTTP."}}}}
    docs = docs_section({"interfaces": {"round-trip": interface}, "worlds": {"types": world}})
    folder.write("types.wasm", component("types").read_bytes() + docs)

    tools = serve().tools()

    def value(function: str) -> Json:
        return tools[f"types_{function}"]["inputSchema"]["properties"]["value"]

    assert tools["types_of_record"]["description"] == "Returns the order."
    order = value("of_record")["properties"]
    assert order["order_id"]["description"] == "From the receipt."
    assert order["ship_to"]["properties"]["x"]["description"] == "Eastwards."
    assert value("of_enum")["description"] == "dark-green: As moss."
    assert value("of_variant")["properties"]["circle"]["description"] == "Its radius."
    report = tools["types_record_outcome"]["outputSchema"]["properties"]
    assert report["status_code"]["description"] == "As in HTTP."
