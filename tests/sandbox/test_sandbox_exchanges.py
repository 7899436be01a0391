"""How a tool's requests are framed, sent and answered, against servers as they really behave."""

import gzip
import socket
import ssl
import zlib
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support import Reply, upstream_server
from support.sly import sends, stopped
from support.unruly import allow, limits

METHODS = "methods = ['GET', 'HEAD', 'POST', 'DELETE']"
MEBIBYTE = 1 << 20
PAGE = b'{"ok": true}' * 20_000


@pytest.fixture
def host(folder, serve, upstream):
    folder.add("sly", limits(timeout="2m") + allow(upstream.url, METHODS))
    return serve()


def framing(request):
    return request.headers["Content-Length"], request.headers["Transfer-Encoding"], request.body


@pytest.mark.parametrize("size", [20_000, 3 * MEBIBYTE, 7 * MEBIBYTE])
def test_a_body_may_be_written_before_the_request_is_handed_over(host, upstream, size):
    sends(host, upstream.url, "POST", "end", padding=size, manner="early")
    assert upstream.requests[0].body == b" " * size + b"end"


def test_a_body_too_large_to_hold_is_streamed(host, upstream):
    size = 20 * MEBIBYTE
    sends(host, upstream.url, "POST", padding=size)
    sends(host, upstream.url, "POST", "", {"Content-Length": str(size)}, padding=size)
    sent = [(*framing(request)[:2], len(request.body)) for request in upstream.requests]
    assert sent == [(None, "chunked", size), (str(size), None, size)]


def test_an_unread_body_cannot_grow_without_end(folder, serve, upstream):
    folder.add("sly", limits(timeout="3s") + allow(upstream.url, METHODS))
    stopped(serve(), "timeout", upstream.url, "POST", padding=8 * MEBIBYTE, manner="early")
    assert upstream.requests == []


def test_bodies_are_framed_as_curl_frames_them(host, upstream):
    for method, body in [
        ("POST", ""),
        ("POST", "abc"),
        ("GET", "abc"),
        ("GET", ""),
        ("DELETE", ""),
    ]:
        sends(host, upstream.url, method, body, manner="early")
    assert [framing(request) for request in upstream.requests] == [
        ("0", None, b""),
        ("3", None, b"abc"),
        ("3", None, b"abc"),
        (None, None, b""),
        (None, None, b""),
    ]


def test_a_get_need_not_finish_its_body_and_a_post_must(host, upstream):
    for manner in ["open", "dropped"]:
        sends(host, upstream.url, manner=manner)
    stopped(host, "tool_error", upstream.url, "POST", manner="dropped")
    assert [framing(request) for request in upstream.requests] == [(None, None, b"")] * 2


def test_a_user_agent_is_sent_unless_the_tool_has_its_own(host, upstream):
    sends(host, upstream.url)
    sends(host, upstream.url, headers={"User-Agent": "mine/1"})
    [[default], own] = [request.headers.get_all("User-Agent") for request in upstream.requests]
    assert default.startswith("Belljar/") and own == ["mine/1"]


@pytest.mark.parametrize(
    ("encoding", "packed"),
    [
        ("gzip", gzip.compress(PAGE)),
        ("X-Gzip", gzip.compress(PAGE[:600]) + gzip.compress(PAGE[600:])),
        ("deflate", zlib.compress(PAGE)),
        ("deflate", zlib.compress(PAGE, wbits=-15)),
    ],
    ids=["gzip", "two members", "zlib", "raw"],
)
def test_compression_that_was_not_asked_for_is_decoded(host, upstream, encoding, packed):
    upstream.routes["/"] = Reply(packed, headers={"Content-Encoding": encoding})
    for asked in [{}, {"Accept-Encoding": "br, gzip;q=0"}]:
        response = sends(host, upstream.url, headers=asked)
        assert (response["size"], response["body"]) == (len(PAGE), PAGE[:1000].decode())
        assert not {"content-encoding", "content-length"} & set(response["headers"])
    assert sends(host, upstream.url, "HEAD")["size"] == 0
    response = sends(host, upstream.url, headers={"Accept-Encoding": "gzip, deflate"})
    assert (response["size"], response["headers"]["content-encoding"]) == (len(packed), encoding)


def test_a_broken_or_enormous_compressed_reply_fails(host, upstream):
    for packed, said in [
        (b"not gzip at all", "ontent"),
        (gzip.compress(PAGE)[:-20], "ontent"),
        (gzip.compress(bytes(MEBIBYTE)) * 65, "64 MiB"),
    ]:
        upstream.routes["/"] = Reply(packed, headers={"Content-Encoding": "gzip"})
        assert said in stopped(host, "tool_error", upstream.url)


def test_only_a_get_or_head_is_repeated_when_a_pooled_connection_closes(host, upstream):
    def once_a_connection(request) -> Reply:
        if [it.client_port for it in upstream.requests].count(request.client_port) > 1:
            raise OSError
        return Reply()

    upstream.routes["/"] = once_a_connection
    for method in ["GET", "HEAD"] * 5:
        assert sends(host, upstream.url, method)["status"] == 200
    assert len(upstream.requests) > 10

    def never(_) -> Reply:
        raise OSError

    upstream.routes["/"] = never
    for method, tries in [("GET", 2), ("POST", 1), ("DELETE", 1)]:
        upstream.requests.clear()
        assert "ConnectionTerminated" in stopped(host, "tool_error", upstream.url, method)
        assert len(upstream.requests) == tries


def test_a_connect_timeout_alone_is_enforced(folder, serve):
    # It never answers the TLS handshake.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        folder.add("sly", limits(timeout="25s") + allow(url))
        assert "ConnectionTimeout" in stopped(serve(), "tool_error", url, connect_ms=200)


def self_signed(path, is_authority: bool) -> ssl.SSLContext:
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), timedelta(days=1)
    name = x509.Name.from_rfc4514_string("CN=Self-signed")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    draft = draft.add_extension(addresses, critical=False)
    draft = draft.add_extension(x509.BasicConstraints(is_authority, None), critical=True)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def test_a_self_signed_certificate_is_trusted_or_the_operator_is_told_why_not(
    folder, serve, tmp_path
):
    plain, marked = tmp_path / "plain.pem", tmp_path / "marked.pem"
    with (
        upstream_server(self_signed(plain, False)) as first,
        upstream_server(self_signed(marked, True)) as second,
    ):
        folder.add("sly", allow(first.url) + allow(second.url))
        sends(serve(env={"SSL_CERT_FILE": plain}), first.url)
        for trusted, url, said in [
            (None, first.url, "its issuer is unknown"),
            (marked, second.url, "CA:FALSE"),
            (tmp_path / "missing.pem", first.url, "SSL_CERT_FILE"),
        ]:
            host = serve(env={"SSL_CERT_FILE": trusted} if trusted else {})
            assert "TlsCertificateError" in stopped(host, "tool_error", url)
            host.says(said)


def test_two_ports_of_one_host_are_two_peers(folder, serve, upstream, otlp):
    with upstream_server() as other:
        folder.add("sly", allow(upstream.url) + allow(other.url))
        host = serve(env=otlp.env)
        sends(host, upstream.url)
        sends(host, other.url)
    assert host.close() == 0
    peers = {span["attributes"].get("peer.service") for span in otlp.spans()} - {None}
    assert peers == {f"127.0.0.1:{upstream.port}", f"127.0.0.1:{other.port}"}
