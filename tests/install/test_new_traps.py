"""A Rust tool's crash says where it happened."""

import re


def test_a_trap_names_the_tools_own_functions(folder):
    folder.add("traced")
    first = folder.call("traced_panic", {"message": "no"}).stdout.splitlines()[0]
    assert re.search(r"executed, in traced::panic\b", first)
    assert not re.search(r"std::|core::|[0-9a-f]{12}", first)
