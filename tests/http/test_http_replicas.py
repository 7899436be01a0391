"""Two replicas behind nginx, configured as docs/deploy.md says."""

import re
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Event

import pytest
from http_client import ALICE, Client, callers
from http_fixture import add_conformance
from support import BELLJAR, LEGACY, ROOT, Process, eventually, text
from support.approvals import ACCEPT
from support.unruly import allow

# One process, in the foreground, writing only under its prefix.
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    add_header X-Replica $upstream_addr always;
    DOCUMENTED
}
"""


def answers(address: str, path: str) -> int | None:
    with suppress(ConnectionError):
        return Client(f"http://{address}").http("GET", path).status
    return None


class Cluster:
    def __init__(self, folder, running: ExitStack, default: str = "stateless"):
        self.default = default
        self.folder, self.running, self.replicas = folder, running, {}
        with ExitStack() as held:
            sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            self.front, *self.addresses = (f"127.0.0.1:{s.getsockname()[1]}" for s in sockets)
        for address in self.addresses:
            self.start_replica(address)
        self.start_nginx()

    def start_replica(self, address: str) -> None:
        command = [BELLJAR, "serve", self.folder.path, "--http", address]
        self.replicas[address] = self.running.enter_context(Process(command))
        eventually(lambda: answers(address, "/readyz") == 200)

    def start_nginx(self) -> None:
        [config] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.S)
        config = re.sub(r" *ssl_.*\n", "", config).replace("443 ssl", self.front)
        config = config.replace("default  stateless", f"default  {self.default}")
        for number, address in enumerate(self.addresses, 1):
            config = config.replace(f"10.0.0.{number}:8080", address)
        prefix = self.folder.path.parent
        (prefix / "nginx.conf").write_text(NGINX.replace("DOCUMENTED", config))
        self.running.enter_context(Process(["nginx", "-p", prefix, "-c", "nginx.conf"]))
        eventually(lambda: answers(self.front, "/mcp") == 401)

    def client(self) -> Client:
        return Client(f"http://{self.front}", ALICE, {"elicitation": {}})


@pytest.fixture
def cluster(folder):
    folder.add("echo")
    add_conformance(folder)
    folder.settings(f'state_key = "{"0123456789abcdef" * 4}"\n{callers()}')
    with ExitStack() as running:
        yield Cluster(folder, running)


def test_an_elicitation_moves_between_replicas(cluster):
    client, tool = cluster.client(), "test_input_required_result_multi_round"
    rounds = [client.call(tool)]
    for content in [{"name": "Ada"}, {"color": "green"}]:
        asked = rounds[-1].result
        assert asked["resultType"] == "input_required"
        replies = {key: {"action": "accept", "content": content} for key in asked["inputRequests"]}
        rounds.append(client.call(tool, inputResponses=replies, requestState=asked["requestState"]))
    assert text(rounds[-1].result) == "Ada likes green."
    first, second, third = (answer.headers["X-Replica"] for answer in rounds)
    assert first != second != third


@pytest.mark.parametrize(("routing", "sent"), [("stateless", 0), ("sticky", 1)])
def test_an_approval_works_on_its_replica_and_sends_nothing_elsewhere(
    folder, upstream, routing, sent
):
    folder.add("writer", allow(upstream.url, 'methods = ["POST"]', "approve = true"))
    folder.settings(f'state_key = "{"0123456789abcdef" * 4}"\n{callers()}')
    with ExitStack() as running:
        client, arguments = (
            Cluster(folder, running, routing).client(),
            {"url": upstream.url, "body": ""},
        )
        asked = client.call("writer_post", arguments).result
        replies = dict.fromkeys(asked["inputRequests"], ACCEPT)
        answer = client.call(
            "writer_post", arguments, inputResponses=replies, requestState=asked["requestState"]
        )
    assert len(upstream.requests) == sent
    assert text(answer.result) == "sent 1" if sent else "another replica" in answer.error["message"]


def test_an_older_client_stays_on_its_replica(cluster):
    client = cluster.client().speaking(LEGACY)
    echoes = [client.echo() for _ in range(6)]
    assert [text(answer.result) for answer in echoes] == ["hi"] * 6
    assert len({answer.headers["X-Replica"] for answer in echoes}) == 1


def test_a_rolling_restart_under_load_loses_no_call(cluster):
    served, done = Counter(), Event()

    def load(slow: bool) -> None:
        client = cluster.client()
        while not done.is_set():
            answer = client.call("test_tool_with_progress") if slow else client.echo()
            assert text(answer.result) == ("Reported progress three times." if slow else "hi")
            served[answer.headers["X-Replica"]] += 1

    def await_traffic(address: str) -> None:
        enough = served[address] + 50
        eventually(lambda: served[address] > enough or any(each.done() for each in loads))

    with ThreadPoolExecutor(8) as pool:
        loads = [pool.submit(load, slow) for slow in [True, False] * 4]
        try:
            for address in cluster.addresses * 2:
                await_traffic(address)
                assert cluster.replicas[address].terminate() == 0
                cluster.start_replica(address)
                await_traffic(address)
        finally:
            done.set()
    assert [each.exception() for each in loads] == [None] * 8
