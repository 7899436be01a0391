"""A mount that stops answering holds up its own tool, and nothing else."""

import signal
import sys
from pathlib import Path

from support import eventually, text
from support.missing import need
from support.unruly import limits, mount, succeeds

DEAD_MOUNT = Path(__file__).with_name("dead_mount.py")


def test_edits_apply_while_a_mount_is_dead_and_its_tool_comes_back(folder, serve, tmp_path):
    need("unshare")
    need("/dev/fuse")
    data = tmp_path / "data"
    data.mkdir()
    (data / "note").write_text("here")
    folder.add("unruly", mount(data))
    folder.add("echo")
    host = serve(under=["unshare", "--map-root-user", "--mount", sys.executable, DEAD_MOUNT, data])
    assert text(succeeds(host, "read", path="/data/note")) == "here"

    host.process.send_signal(signal.SIGUSR1)
    host.says("the folder is dead")
    folder.write("echo.toml", "tools.echo.hidden = true")
    eventually(lambda: "echo" not in host.tools())
    assert "unruly_ping" in host.tools()

    folder.write("unruly.toml", mount(data) + limits(timeout="20s"))
    host.says(f"cannot open `{data}`: it does not answer")
    folder.write("echo.toml", "")
    eventually(lambda: list(host.tools()) == ["echo"])

    host.process.send_signal(signal.SIGUSR2)
    eventually(lambda: "unruly_ping" in host.tools())
    assert text(succeeds(host, "read", path="/data/note")) == "here"
