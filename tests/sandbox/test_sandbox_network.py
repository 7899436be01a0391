"""What a tool may reach. Every address here is a mock's, on loopback."""

import itertools
import socket

import pytest
from support import Reply, error_type, text, upstream_server
from support.unruly import allow, fails, limits, succeeds


@pytest.fixture
def other():
    with upstream_server() as server:
        yield server


def test_a_denial_tells_the_model_what_and_the_operator_how(folder, serve, upstream):
    folder.add("unruly")
    host = serve()
    said = fails(host, "denied", "fetch", url=f"{upstream.url}/health")
    assert f"GET {upstream.url}" in said
    assert "belljar grant" not in said
    host.says(f"belljar grant unruly --http {upstream.url}/health")
    assert upstream.requests == []


def test_a_denial_is_reported_even_if_the_tool_carries_on(folder, serve, upstream):
    folder.add("unruly")
    said = text(succeeds(serve(), "shrug", url=upstream.url))
    assert "carried on" in said
    assert f"GET {upstream.url}" in said


def test_raw_sockets_and_name_lookup_stay_off(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url))
    host = serve()
    address = f"127.0.0.1:{upstream.port}"
    for action, target in [
        ("connect", address),
        ("datagram", address),
        ("listen", "127.0.0.1:0"),
        ("look-up", f"localhost:{upstream.port}"),
    ]:
        fails(host, "denied", "socket", action=action, address=target)


def test_scheme_host_port_and_method_must_all_match(folder, serve, upstream, other):
    folder.add("unruly", allow(upstream.url))
    host = serve()
    for url in [
        other.url,
        f"https://127.0.0.1:{upstream.port}",
        f"ftp://127.0.0.1:{upstream.port}",
        f"http://localhost:{upstream.port}",
        f"http://127.0.0.1:{upstream.port}@127.0.0.1:{other.port}/",
    ]:
        assert error_type(host.call("unruly_fetch", {"url": url})), url
    for method in ["POST", "DELETE", "TRACE"]:
        fails(host, "denied", "fetch", url=upstream.url, method=method)
    for method in ["GET", "HEAD"]:
        succeeds(host, "fetch", url=upstream.url, method=method)
    assert [request.method for request in upstream.requests + other.requests] == ["GET", "HEAD"]


def test_listed_methods_replace_the_default(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url, 'methods = ["POST"]'))
    host = serve()
    succeeds(host, "fetch", url=upstream.url, method="POST")
    fails(host, "denied", "fetch", url=upstream.url)


@pytest.mark.parametrize("prefix", ["/v1", "/v1/"])
def test_paths_match_by_whole_segments_after_normalising(folder, serve, upstream, prefix):
    folder.add("unruly", allow(upstream.url + prefix))
    host = serve()
    for path in [
        "/",
        "/v10",
        "/v1.bak/a",
        "/V1/a",
        "//v1/a",
        "/admin?/v1/",
        "/v1/../admin",
        "/v1/%2e%2E/admin",
        "/v1/..%2fadmin",
        "/v1/..%5Cadmin",
        "/v1/..\\admin",
        "/v1/..;/admin",
    ]:
        fails(host, "denied", "fetch", url=upstream.url + path)
    for path in ["/v1/", "/v1/a/../b?next=../..", "/v1/group%2Fproject"]:
        succeeds(host, "fetch", url=upstream.url + path)
    sent = [request.path for request in upstream.requests]
    assert sent == ["/v1/", "/v1/b?next=../..", "/v1/group%2Fproject"]


def test_localhost_needs_no_flag(folder, serve, upstream):
    url = f"http://localhost:{upstream.port}"
    folder.add("unruly", allow(url))
    assert text(succeeds(serve(), "follow", url=url.replace("localhost", "LOCALHOST"))) == "ok"


@pytest.mark.parametrize(
    "name", ["localhost", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]
)
def test_any_public_host_does_not_include_this_one(folder, serve, upstream, name):
    folder.add("unruly", allow(f"http://*:{upstream.port}") + allow(f"https://*:{upstream.port}"))
    host = serve()
    for scheme in ["http", "https"]:
        fails(host, "denied", "fetch", url=f"{scheme}://{name}:{upstream.port}/")
    assert upstream.requests == []


def test_a_granted_name_that_resolves_inward_is_refused(folder, serve, upstream):
    url = f"http://{socket.gethostname()}:{upstream.port}"
    folder.add("unruly", allow(url))
    host = serve()
    fails(host, "denied", "fetch", url=url)
    host.says("--private")
    assert upstream.requests == []


def test_the_rust_sdk_follows_only_the_hops_that_are_granted(folder, serve, upstream, other):
    folder.add("writer", allow(upstream.url, "methods = ['POST']"))
    upstream.routes["/a/start"] = Reply(status=307, headers={"Location": "../moved"})
    upstream.routes["/away"] = Reply(status=307, headers={"Location": other.url})
    host = serve()
    assert (
        text(host.call("writer_post", {"url": f"{upstream.url}/a/start", "body": "b"})) == "sent 1"
    )
    first, second = upstream.requests
    assert (second.method, second.path, second.body) == ("POST", "/moved", first.body)
    refused = text(host.call("writer_post", {"url": f"{upstream.url}/away", "body": "b"}))
    assert "sent 0" in refused and f"POST {other.url}" in refused and other.requests == []


def test_each_hop_of_a_redirect_is_checked(folder, serve, upstream, other):
    upstream.routes["/away"] = Reply(status=302, headers={"Location": other.url})
    upstream.routes["/near"] = Reply(status=302, headers={"Location": f"{upstream.url}/end"})
    folder.add("unruly", allow(upstream.url))
    host = serve()
    response = succeeds(host, "fetch", url=f"{upstream.url}/away")["structuredContent"]
    assert (response["status"], response["location"]) == (302, other.url)
    assert text(succeeds(host, "follow", url=f"{upstream.url}/near")) == "ok"
    assert other.url in fails(host, "denied", "follow", url=f"{upstream.url}/away")
    assert other.requests == []


def test_the_host_header_is_the_checked_authority(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url))
    host = serve()
    fails(host, "tool_error", "fetch", url=upstream.url, headers=[["Host", "admin.internal"]])
    succeeds(host, "fetch", url=upstream.url)
    [request] = upstream.requests
    assert request.headers.get_all("Host") == [f"127.0.0.1:{upstream.port}"]


def test_connections_are_pooled_across_calls(folder, serve, upstream):
    folder.add("unruly", allow(upstream.url))
    host = serve()
    for _ in range(10):
        succeeds(host, "fetch", url=upstream.url)
    assert len({request.client_port for request in upstream.requests}) < 5


def test_a_slow_answer_or_body_times_out(folder, serve, upstream):
    def trickle():
        yield b"a start"
        upstream.released.wait()

    upstream.routes |= {"/silent": upstream.hold, "/trickle": Reply(trickle())}
    folder.add("unruly", limits(timeout="500ms") + allow(upstream.url))
    host = serve()
    for path in upstream.routes:
        fails(host, "timeout", "drain", url=upstream.url + path)


def test_an_endless_body_is_cut_off(folder, serve, upstream):
    upstream.routes["/endless"] = Reply(itertools.repeat(bytes(1 << 20)))
    folder.add("unruly", limits(timeout="1h") + allow(upstream.url))
    assert "64 MiB" in fails(serve(), "tool_error", "drain", url=f"{upstream.url}/endless")


def test_a_flood_of_requests_is_cut_off(folder, serve, upstream):
    folder.add("unruly", limits(timeout="1h") + allow(upstream.url))
    assert "1000 HTTP" in fails(serve(), "tool_error", "drain", url=upstream.url, times=5000)
    assert len(upstream.requests) == 1000


def test_an_upstream_that_is_down_is_no_denial(folder, serve):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        folder.add("unruly", allow(url))
        assert "ConnectionRefused" in fails(serve(), "tool_error", "fetch", url=url)


def test_the_collector_is_out_of_reach_even_under_a_broad_rule(folder, serve, otlp):
    folder.add("unruly", allow(f"http://*:{otlp.server_port}", 'methods = ["POST"]'))
    fails(serve(env=otlp.env), "denied", "fetch", url=f"{otlp.url}/v1/traces", method="POST")


def test_the_private_flag_grants_what_was_refused(folder, serve, upstream):
    folder.add("unruly", allow(f"http://*:{upstream.port}", "private = true"))
    assert text(succeeds(serve(), "follow", url=f"http://localhost:{upstream.port}")) == "ok"


def test_a_header_cannot_override_the_granted_method_or_path(folder, serve, upstream):
    folder.add("unruly", allow(f"{upstream.url}/v1/"))
    overrides = {"X-HTTP-Method-Override": "DELETE", "X-Original-URL": "/admin"}
    succeeds(serve(), "fetch", url=f"{upstream.url}/v1/", headers=list(overrides.items()))
    assert [upstream.requests[0].headers[name] for name in overrides] == [None, None]
