"""What a function's tool is called, and what happens when two want one name."""

import re
from collections.abc import Callable

import pytest
from abi_support import exporting
from support import Folder, Session, belljar, eventually
from support.wat import constant

Serve = Callable[..., Session]


def answers(host: Session) -> dict[str, int]:
    return {name: host.call(name)["structuredContent"]["result"] for name in host.tools()}


@pytest.mark.parametrize(
    ("stem", "function", "name"),
    [
        ("echo", "echo", "echo"),
        ("files", "read-file", "files_read_file"),
        ("files", "files-list", "files_list"),
        ("file", "files-list", "file_files_list"),
        ("web", "get-URL", "web_get_url"),
        ("read-file", "read-file", "read_file"),
        ("my tool.v2", "run", "my_tool_v2_run"),
        ("3d", "render", "_3d_render"),
    ],
)
def test_a_name_joins_the_stem_and_the_function(
    folder: Folder, serve: Serve, stem: str, function: str, name: str
) -> None:
    folder.write(f"{stem}.wasm", exporting(function))
    assert answers(serve()) == {name: 0}


@pytest.mark.parametrize(("prefix", "name"), [("disk", "disk_read"), ("", "read")])
def test_a_prefix_replaces_the_stem(folder: Folder, serve: Serve, prefix: str, name: str) -> None:
    folder.write("files.wasm", exporting("read"))
    folder.write("files.toml", f'prefix = "{prefix}"')
    assert answers(serve()) == {name: 0}


def test_the_interface_joins_in_only_for_a_repeated_function(folder: Folder, serve: Serve) -> None:
    interfaces = {"acme:shop/orders@1.2.3": ["list", "cancel"], "user-accounts": ["list"]}
    folder.write("shop.wasm", exporting(interfaces=interfaces))
    assert answers(serve()) == {
        "shop_orders_list": 0,
        "shop_cancel": 1,
        "shop_user_accounts_list": 2,
    }


def test_odd_and_overlong_names_become_valid_and_stay_apart(folder: Folder, serve: Serve) -> None:
    long = "very-" * 20
    folder.write("long.wasm", exporting(f"{long}one", f"{long}two"))
    folder.write("größe.wasm", constant(2))

    served = answers(serve())

    assert sorted(served.values()) == [0, 1, 2]
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in served)
    assert answers(serve()) == served


def test_a_clash_at_start_up_withholds_both_and_says_how_to_mend_it(
    folder: Folder, serve: Serve
) -> None:
    folder.write("files.wasm", exporting("read-all"))
    folder.write("files_read.wasm", exporting("all"))
    folder.write("other.wasm", constant(5))

    assert answers(serve()) == {"other_run": 5}
    listed = belljar("list", folder.path)
    for word in ["files_read_all", "files.wasm", "files_read.wasm", "prefix"]:
        assert word in listed.stdout + listed.stderr


def test_a_running_tool_keeps_its_name(folder: Folder, serve: Serve) -> None:
    folder.write("files_read.wasm", constant(1, "all"))
    host = serve()
    assert answers(host) == {"files_read_all": 1}

    folder.write("files.wasm", constant(2, "read-all"))
    host.says("files.wasm", "files_read.wasm", "prefix")
    assert answers(host) == {"files_read_all": 1}

    folder.write("files.toml", 'prefix = "new"')
    eventually(lambda: "new_read_all" in host.tools())
    assert answers(host) == {"files_read_all": 1, "new_read_all": 2}
