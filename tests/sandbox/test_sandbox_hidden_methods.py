"""A `_method` that is compressed, late or far into a body does not get round `methods`."""

import gzip
import zlib

import pytest
from support import error_type, text
from support.sly import sends, stopped
from support.unruly import allow

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}
PARTS = {"Content-Type": "multipart/form-data; boundary=b"}
PAST_WHAT_IS_HELD = 5 << 20
HIDING = [
    (b"&_method=DELETE", FORM),
    (b"&%5Fmethod=DELETE", {}),
    (b'{"_method": "DELETE"}', JSON),
    (b'\r\n--b\r\nContent-Disposition: form-data; name="_method"\r\n\r\nDELETE\r\n--b--', PARTS),
]
HONEST = [
    (b"&payment_method=card", FORM),
    (b'{"method": "DELETE"}', JSON),
    (b'\r\n--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n_method=1\r\n--b--', PARTS),
    (b"&_method=DELETE", {"Content-Type": "application/octet-stream"}),
]
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress}
UNREADABLE = [
    ("_method=DELETE", FORM | {"Content-Encoding": "br"}),
    ("not gzip at all", FORM | {"Content-Encoding": "gzip"}),
    (gzip.compress(gzip.compress(b"_method=DELETE")), FORM | {"Content-Encoding": "gzip, gzip"}),
    ('{"_method": "DELETE"}'.encode("utf-16"), JSON),
    (gzip.compress('{"_method": "DELETE"}'.encode("utf-16")), JSON | {"Content-Encoding": "gzip"}),
    ('{"+AF8-method": "DELETE"}', {"Content-Type": "application/json; charset=utf-7"}),
]


@pytest.fixture
def host(folder, serve, upstream):
    every = allow(f"{upstream.url}/any", "methods = ['POST', 'PUT', 'PATCH', 'DELETE']")
    folder.add("sly", allow(upstream.url, "methods = ['POST']") + every)
    return serve()


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_compressed_body_is_looked_into(host, upstream, encoding):
    def packed(body, headers):
        whole = PACKERS[encoding](b" " * PAST_WHAT_IS_HELD + body)
        return upstream.url, "POST", whole, headers | {"Content-Encoding": encoding}

    for hiding in HIDING:
        assert "may hide another method" in stopped(host, "denied", *packed(*hiding))
    assert upstream.requests == []
    for honest in HONEST:
        request = packed(*honest)
        sends(host, *request)
        assert upstream.requests[-1].body == request[2]


def test_a_large_body_is_cut_off_before_a_method(host, upstream):
    for body, headers in HIDING:
        length = {"Content-Length": str(PAST_WHAT_IS_HELD + len(body))}
        request = (upstream.url, "POST", body, headers | length)
        assert "must come early" in stopped(host, "denied", *request, padding=PAST_WHAT_IS_HELD)
    for body, headers in HONEST:
        sends(host, f"{upstream.url}/honest", "POST", body, headers, padding=PAST_WHAT_IS_HELD)
    assert not any(it.body.strip() for it in upstream.requests if it.path == "/")
    arrived = [it.body for it in upstream.requests if it.path == "/honest"]
    assert arrived == [b" " * PAST_WHAT_IS_HELD + body for body, _ in HONEST]


@pytest.mark.parametrize(
    ("before", "after"),
    [("a=1", "&_method=DELETE"), ("a=1&_met", "hod=DELETE"), ("_method=", "DELETE")],
)
def test_a_pause_hides_nothing(host, upstream, before, after):
    result = host.call("sly_pause", {"url": upstream.url, "before": before, "after": after})
    assert error_type(result) == "denied", text(result)
    assert not any(b"DELETE" in it.body for it in upstream.requests)


def test_an_honest_body_may_pause(host, upstream):
    result = host.call("sly_pause", {"url": upstream.url, "before": "a=1", "after": "&b=2"})
    assert (error_type(result), upstream.requests[0].body) == (None, b"a=1&b=2")


def test_what_cannot_be_read_goes_only_where_any_method_may(host, upstream):
    for body, headers in UNREADABLE:
        assert "may hide" in stopped(host, "denied", upstream.url, "POST", body, headers)
    assert upstream.requests == []
    for body, headers in UNREADABLE:
        sends(host, f"{upstream.url}/any", "POST", body, headers)
    snappy = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
    sends(host, upstream.url, "POST", b"\xff\x00", snappy)
    sends(host, upstream.url, "POST", "{}", {"Content-Type": "application/json; charset=gbk"})
