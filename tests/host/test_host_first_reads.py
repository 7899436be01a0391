"""A file that is half written when it is first seen does not apply."""

import threading
import time
from contextlib import contextmanager

import pytest
from support import eventually, text
from support.wat import constant, runner

TOOL = runner("i32.const 1", functions=("open", "closed"))


@contextmanager
def being_written(path, rest):
    """Comments keep coming, so that it never settles however slow the machine is."""
    finished = threading.Event()

    def go_on():
        while not finished.wait(0.05):
            file.write(b"#\n")

    with path.open("wb", buffering=0) as file:
        writer = threading.Thread(target=go_on)
        writer.start()
        try:
            yield
        finally:
            finished.set()
            writer.join()
        file.write(rest.encode())


@pytest.mark.parametrize("when", ["at start-up", "while serving"])
@pytest.mark.parametrize("rest", ["[tools.closed]\nhidden = true", 'only = ["open"]'])
def test_a_first_manifest_applies_only_once_it_is_whole(folder, serve, when, rest):
    host = serve() if when == "while serving" else None
    assert not host or host.tools() == {}
    with being_written(folder / "tool.toml", rest):
        folder.write("tool.wasm", TOOL)
        folder.write("witness.wasm", constant(2))
        host = host or serve()
        if when == "at start-up":
            host.request("server/discover")
        else:
            assert eventually(host.tools).keys() == {"witness_run"}
        closed, wanted = host.start_call("tool_closed"), host.start_call("tool_open")
        time.sleep(1)
        assert not host.replies.keys() & {closed, wanted}
    assert "1" in text(host.result(wanted))
    assert "error" in host.reply(closed)


def test_settings_are_read_whole_at_start_up(folder, serve):
    folder.write("tool.wasm", runner("(loop (br 0)) i32.const 1"))
    with being_written(folder / "belljar.toml", '[limits]\ntimeout = "123ms"'):
        host = serve()
        call = host.start_call("tool_run")
        time.sleep(1)
    assert "123ms" in text(host.result(call))
