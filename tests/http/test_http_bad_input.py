"""Requests that are malformed, foreign, too large, too slow or too many."""

import time
from contextlib import ExitStack
from select import select

import pytest
from http_client import ALICE, BOB, Client, answer_on, callers, connect, ready
from support import DEADLINE, LEGACY, error_type, eventually, text

MEBIBYTE = 1 << 20


def upload(length: int, token: str = ALICE) -> bytes:
    """The head of a request whose body is to follow."""
    lines = ["POST /mcp HTTP/1.1", "Host: localhost", f"Authorization: Bearer {token}"]
    return "\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode()


@pytest.fixture
def start(folder, serve_http):
    folder.add("echo")

    def serve(http_settings=""):
        folder.settings(f"{callers()}[http]\n{http_settings}")
        return ready(serve_http())

    return serve


def test_malformed_bodies(start):
    client = Client(start().base, ALICE)
    for body, code in [
        (b"", -32700),
        (b'{"jsonrpc": "2.0", "id": 1,', -32700),
        (b'"\xff"', -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":' + b"[" * 100_000, -32700),
        (b'{"id": 1}', -32600),
        (b"[]", -32600),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}', -32602),
    ]:
        answer = client.http("POST", "/mcp", body)
        assert (answer.status, answer.error["code"]) == (400, code), body[:60]
    assert text(client.echo().result) == "hi"


def test_wrong_headers_and_methods(start):
    client = Client(start().base, ALICE)
    for headers in [
        {"Mcp-Method": "tools/list"},
        {"Mcp-Method": None},
        {"Mcp-Name": "another"},
        {"MCP-Protocol-Version": LEGACY},
    ]:
        answer = client.echo(headers=headers)
        assert (answer.status, answer.error["code"]) == (400, -32020), headers
    future = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    answer = client.echo(headers={"MCP-Protocol-Version": "2099-01-01"}, _meta=future)
    assert (answer.status, answer.error["code"]) == (400, -32022)
    answer = client.request("tools/invent")
    assert (answer.status, answer.error["code"]) == (404, -32601)

    assert client.echo(headers={"Accept": "text/html"}).status == 406
    assert client.echo(headers={"Content-Type": "text/plain"}).status == 415
    assert [client.http(method, "/mcp").status for method in ["GET", "DELETE", "PUT"]] == [405] * 3
    assert client.echo(headers={"Mcp-Session-Id": "ignored by this revision"}).status == 200
    assert client.echo(headers={"X-Padding": "x" * 40_000}).status == 431


def test_foreign_hosts_and_origins_are_forbidden(start):
    listed = 'allowed_hosts = ["mcp.example.com"]\nallowed_origins = ["https://app.example.com"]'
    host = start(listed)

    def echo(**headers):
        return Client(host.base, ALICE).echo(headers=headers)

    for name in ["evil.example", "localhost.evil.example", "mcp.example.com.evil.example"]:
        assert echo(Host=name).status == 403
        assert echo(Host=name, Origin=f"http://{name}").status == 403
        assert Client(host.base, ALICE).http("GET", "/metrics", None, {"Host": name}).status == 403
    for page in ["null", "https://evil.example", "http://127.0.0.1:1", "http://app.example.com"]:
        refused = echo(Origin=page)
        assert refused.status == 403 and "allowed_origins" in refused.error["message"]
        assert "Access-Control-Allow-Origin" not in refused.headers
    assert echo(Host="mcp.example.com:443").status == echo(Origin=host.base).status == 200

    page = "https://app.example.com"
    asking = {"Origin": page, "Access-Control-Request-Headers": "authorization"}
    preflight = Client(host.base).http("OPTIONS", "/mcp", headers=asking)
    assert preflight.status == 204
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
    assert echo(Origin=page).headers["Access-Control-Allow-Origin"] == page


def test_an_oversized_body_is_refused_declared_sent_or_chunked(start):
    host = start()
    with connect(host, upload(1 << 40)) as unsent:
        assert answer_on(unsent).status == 413
    for body in [b" " * 17 * MEBIBYTE, (b" " * MEBIBYTE for _ in range(17))]:
        refused = Client(host.base, ALICE).http("POST", "/mcp", body)
        assert refused.status == 413
        assert str(16 * MEBIBYTE) in refused.error["message"]


def test_idle_connections_and_slow_senders_are_cut_off(start):
    host = start('idle_timeout = "1s"\nbody_timeout = "1s"')
    used = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with (
        connect(host) as silent,
        connect(host, b"POST /mcp HTTP/1.1\r\nHo") as slow_head,
        connect(host, upload(100) + b"{") as slow_body,
        connect(host, used) as idle,
    ):
        assert answer_on(idle).status == 200
        assert answer_on(slow_body).status == 408
        assert [each.recv(1) for each in (silent, slow_head, slow_body, idle)] == [b""] * 4


def test_connections_past_the_cap_are_told_to_retry_but_probes_pass(start):
    host = start("max_connections = 8")
    with ExitStack() as held:
        for _ in range(8):
            held.enter_context(connect(host))
        refused = Client(host.base, ALICE).echo()
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        assert Client(host.base).http("GET", "/healthz").status == 200
    eventually(lambda: Client(host.base, ALICE).echo().status == 200)


def test_one_caller_cannot_take_all_the_memory_for_requests(start):
    host = start('request_memory = "2MiB"')
    words = "x" * 200_000
    unfinished = upload(MEBIBYTE) + b" " * 900_000
    with connect(host, unfinished) as one, connect(host, unfinished) as other:
        refused = answer_on(select([one, other], [], [], DEADLINE)[0][0])
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        assert text(Client(host.base, BOB).echo(words).result) == words
    eventually(lambda: Client(host.base, ALICE).echo(words).status == 200)


def test_sessions_in_use_are_capped_per_caller(start):
    host = start("max_sessions = 4")
    first, second = (Client(host.base, ALICE).speaking(LEGACY) for _ in range(2))
    with first.listen(), second.listen():
        refused = Client(host.base, ALICE).initialize()
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        assert Client(host.base, BOB).initialize().status == 200
        Client(host.base).http("DELETE", "/mcp", headers=first.headers)
        assert Client(host.base, ALICE).initialize().status == 200


def test_an_abandoned_session_ends(start):
    host = start('session_timeout = "1s"')
    abandoned = Client(host.base, ALICE).speaking(LEGACY)
    eventually(lambda: time.sleep(1.5) or abandoned.echo().status == 404)


def test_a_tool_past_its_own_rate_says_when_to_retry(folder, start):
    folder.write("echo.toml", '[limits]\nrate = "1/h"')
    client = Client(start().base, ALICE)
    assert "Retry-After" not in client.echo('"belljar/errorType":"overloaded"').headers
    refused = client.echo()
    assert error_type(refused.result) == "rate_limited"
    assert int(refused.headers["Retry-After"]) >= 1
