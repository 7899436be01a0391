"""Credentials that the tool never holds, TLS, and proxies."""

import socket

import pytest
from support import Reply, error_type, eventually, text, upstream_server
from support.certificates import Certificates
from support.unruly import allow, fails, succeeds


@pytest.fixture
def proxy():
    with upstream_server() as server:
        yield server


def test_headers_replace_the_tools_own_on_matching_requests_only(folder, serve, upstream):
    credential = 'headers = { Authorization = "Bearer ${TOKEN}" }'
    manifest = allow(f"{upstream.url}/open/") + allow(f"{upstream.url}/api/", credential)
    folder.add("unruly", manifest)
    host = serve(env={"TOKEN": "real-token"})
    dummies = [["authorization", "Bearer dummy"], ["Authorization", "Bearer again"]]
    succeeds(host, "fetch", url=f"{upstream.url}/api/me", headers=dummies)
    succeeds(host, "fetch", url=f"{upstream.url}/open/page")
    succeeds(host, "fetch", url=f"{upstream.url}/api/../open/page")
    sent = [request.headers.get_all("Authorization") for request in upstream.requests]
    assert sent == [["Bearer real-token"], None, None]
    assert "real-token" not in text(succeeds(host, "look_around"))


def test_a_credential_does_not_follow_a_redirect(folder, serve, upstream):
    upstream.routes["/api/moved"] = Reply(status=307, headers={"Location": f"{upstream.url}/open"})
    manifest = allow(f"{upstream.url}/api", "headers = { X-Key = 'real-key' }")
    folder.add("unruly", manifest + allow(f"{upstream.url}/open"))
    succeeds(serve(), "follow", url=f"{upstream.url}/api/moved")
    assert [request.headers["X-Key"] for request in upstream.requests] == ["real-key", None]


def test_a_changed_secret_file_applies_without_a_restart(folder, serve, upstream, tmp_path):
    (tmp_path / "key").write_text("first-key\r\n")
    folder.add("unruly", allow(upstream.url, "headers = { X-Key = '${file:../key}' }"))
    host = serve()

    def sent():
        host.reply(host.start_call("unruly_fetch", {"url": upstream.url}))
        return upstream.requests[-1].headers["X-Key"]

    assert sent() == "first-key"
    (tmp_path / "key").write_text("other-key\r\n")
    eventually(lambda: sent() == "other-key")


def test_a_secret_that_the_tool_prints_does_not_reach_the_terminal(folder):
    folder.add("unruly", "[env]\nKEY = { secret = 'hush-hush' }")
    called = folder.call("unruly_print_variable", {"name": "KEY"}, "--trace")
    assert "KEY is" in called.stdout + called.stderr
    assert "hush" not in called.stdout + called.stderr


def test_tls_trusts_the_systems_roots_and_no_others(folder, serve, tmp_path):
    certificates = Certificates(tmp_path)
    with upstream_server(certificates.server()) as secure:
        folder.add("unruly", allow(secure.url))
        assert "Tls" in fails(serve(), "tool_error", "fetch", url=secure.url)
        assert secure.requests == []
        trusting = serve(env={"SSL_CERT_FILE": certificates.authority})
        assert text(succeeds(trusting, "follow", url=secure.url)) == "ok"


def test_a_proxy_carries_granted_requests_only(folder, serve, upstream, proxy):
    authority = f"{socket.gethostname()}:{upstream.port}"
    proxy.routes[authority] = Reply(status=502)
    named = allow(f"https://{authority}/v1/", "private = true")
    folder.add("unruly", named + allow(f"https://*:{upstream.port}", "methods = ['PUT']"))
    host = serve(env={"HTTPS_PROXY": proxy.url})
    fails(host, "denied", "fetch", url=f"https://{authority}/v1/", method="POST")
    fails(host, "denied", "fetch", url=f"https://{authority}/admin")
    fails(host, "denied", "fetch", url=f"https://127.0.0.1:{upstream.port}/", method="PUT")
    fails(host, "tool_error", "fetch", url=f"https://{authority}/v1/")
    assert [(sent.method, sent.path) for sent in proxy.requests] == [("CONNECT", authority)]


def test_no_proxy_exempts_a_host(folder, serve, upstream, proxy):
    url = f"http://{socket.gethostname()}:{upstream.port}/"
    folder.add("unruly", allow(url, "private = true"))
    succeeds(serve(env={"HTTP_PROXY": proxy.url}), "fetch", url=url)
    exempt = serve(env={"HTTP_PROXY": proxy.url, "NO_PROXY": socket.gethostname()})
    assert error_type(exempt.call("unruly_fetch", {"url": url})) != "denied"
    assert [sent.path for sent in proxy.requests] == [url]


def test_loopback_is_never_sent_to_a_proxy(folder, serve, upstream, proxy):
    folder.add("unruly", allow(upstream.url))
    succeeds(serve(env={"HTTP_PROXY": proxy.url}), "fetch", url=upstream.url)
    assert (len(proxy.requests), len(upstream.requests)) == (0, 1)
