"""Prints what a server of the corpus does under Node: `corpus_node.py NAME DATA COMMAND...`.

It runs code that nobody here has read, so start it under `unshare --net`, with no way out.
"""

import fcntl
import itertools
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from corpus import SERVERS, Trial
from support import Json, belljar, upstream_server

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
# As Belljar greets a server. Some pass it on to their API.
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "belljar", "version": belljar("--version").stdout.split()[1]},
}


class Client:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin
        assert process.stdout
        self.input, self.output, self.ids = process.stdin, process.stdout, itertools.count(1)

    def send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self.input, flush=True)

    def request(self, method: str, params: Json) -> Json:
        id = next(self.ids)
        self.send({"id": id, "method": method, "params": params})
        for line in self.output:
            message = json.loads(line) if line.startswith("{") else {}
            if message.get("id") == id and "method" not in message:
                return message
        raise AssertionError(f"the server exited before it answered {method}")

    def tools(self) -> list[Json]:
        page = self.request("tools/list", {})["result"]
        tools = page["tools"]
        while cursor := page.get("nextCursor"):
            page = self.request("tools/list", {"cursor": cursor})["result"]
            tools += page["tools"]
        return tools

    def call(self, tool: str, arguments: Json) -> Json:
        reply = self.request("tools/call", {"name": tool, "arguments": arguments})
        if "result" in reply:
            return reply["result"]
        # Belljar gives the model a failed call's words, however the server sent them.
        return {"isError": True, "content": [{"type": "text", "text": reply["error"]["message"]}]}


def observe(name: str, data: Path, command: list[str]) -> Json:
    with upstream_server() as mock:
        trial = Trial(SERVERS[name], mock, data)
        env = {"PATH": os.environ["PATH"], "HOME": str(data.parent), "TZ": "UTC"} | trial.env
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, *trial.args], env=env, cwd=data.parent, **pipes) as server:
            try:
                client = Client(server)
                client.request("initialize", HELLO)
                client.send({"method": "notifications/initialized"})
                return trial.observe(client.tools(), client.call)
            finally:
                server.kill()


if __name__ == "__main__":
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "this network namespace has a way out"
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    print(json.dumps(observe(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])))
