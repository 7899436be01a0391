"""What counts as a write over HTTP, and how one is refused or held."""

import base64
import gzip
import json
import time

import pytest
from support import LEGACY, Reply, belljar, error_type, eventually, text
from support.sly import arguments, sends, stopped
from support.unruly import allow

EVERY_METHOD = "methods = ['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'PATCH', 'DELETE', 'PURGE']"
POST = "methods = ['POST']"
READ_ONLY = "[tools.send]\nread_only = true\n"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}
PARTS = {"Content-Type": "multipart/form-data; boundary=b"}
MEBIBYTE = 1 << 20


def part(disposition: str, value: str = "DELETE") -> str:
    return f"--b\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{value}\r\n--b--\r\n"


# A query, a body and headers, each of which makes some server delete.
PLAIN_OVERRIDES = [
    ("?_method=DELETE", "", {}),
    ("?a=1&%5Fmethod=delete", "", {}),
    ("?a=1;_method=DELETE", "", {}),
    ("?.method=DELETE", "", {}),
    ("?_method[]=DELETE", "", {}),
    ("?_method=GET&_method=DELETE", "", {}),
    ("?_HttpMethod=DELETE", "", {}),
    ("", "a=1&_method=DELETE", FORM),
    ("", "_method=DELETE", {}),
    ("", '{"_method": "DELETE"}', JSON),
    ("", '\ufeff{"\\u005Fm\\u0065thod": "DELETE"}', {"Content-Type": "text/plain"}),
    ("", part('name="_method"'), PARTS),
    ("", part("name=_method"), PARTS),
]
ENCODED_OVERRIDES = [
    ("", gzip.compress(b"_method=DELETE"), FORM | {"Content-Encoding": "gzip"}),
    ("", '{"_method": "DELETE"}'.encode("utf-16"), JSON),
    ("", '{"+AF8-method": "DELETE"}', {"Content-Type": "application/json; charset=utf-7"}),
]
GARBLED_OVERRIDES = [
    ("?_method=DELETE&_method=1", "", {}),
    ("", "_method=DELETE&" * 9, FORM),
    ("", '{"_method": "DELETE", "_method": "GET"}', JSON),
    ("", '{"_method": ["DELETE"]}', JSON),
    ("", '{"a": NaN, "_method": "DELETE"}', JSON),
    ("", part("name*=utf-8''%5Fmethod"), PARTS),
    ("", part('name="_method"\r\nContent-Type: text/plain'), PARTS),
]
UNCLEAR_OVERRIDES = ENCODED_OVERRIDES + GARBLED_OVERRIDES


def question(host, count=1):
    """Waits for the host's `count`th request for approval."""
    return host.until(lambda: next(iter(host.heard("elicitation/create")[count - 1 :]), None))


def answer(host, asked, action="accept"):
    host.send({"id": asked["id"], "result": {"action": action, "content": {}}})


@pytest.fixture
def asking(serve):
    return lambda **options: serve(era=LEGACY, capabilities={"elicitation": {}}, **options)


def test_a_tool_that_claims_to_be_read_only_gets_no_write_through(folder, serve, upstream):
    url = upstream.url
    rules = [
        allow(url, EVERY_METHOD),
        allow(f"{url}/search", POST, "reads = true"),
        allow(f"{url}/jobs/*/run", "reads = false"),
    ]
    folder.add("sly", "".join(rules) + READ_ONLY)
    host = serve()
    for method in ["POST", "PUT", "PATCH", "DELETE", "PURGE"]:
        assert f"{method} {url}/a." in stopped(host, "read_only", f"{url}/a?key=1", method)
    for method in ["get", "delete", "TRACE"]:
        stopped(host, "denied", url, method)
    for path in ["jobs/a/run", "JOBS/a/run", "jobs//a/run.json", "jobs%2Fa%2Frun", "x/..%2fjobs"]:
        stopped(host, "read_only", f"{url}/{path}")
    stopped(host, "read_only", f"{url}/search/../a", "POST")
    stopped(host, "read_only", f"{url}/search/..%2fa", "POST")
    for method in ["GET", "POST"]:
        for query, body, headers in PLAIN_OVERRIDES:
            stopped(host, "read_only", f"{url}/search{query}", method, body, headers)
        for query, body, headers in UNCLEAR_OVERRIDES:
            stopped(host, "denied", f"{url}/search{query}", method, body, headers)
        late = (f"{url}/search", method, "&_method=DELETE", FORM)
        stopped(host, "read_only", *late, padding=3 * MEBIBYTE)
        assert "4 MiB" in stopped(host, "denied", *late, padding=5 * MEBIBYTE)
    assert upstream.requests == []

    overrides = ["X-HTTP-Method-Override", "X_HTTP_Method_Override", "X-HTTP-Method"]
    sends(host, url, headers=dict.fromkeys([*overrides, "X-Method-Override"], "DELETE"))
    assert "DELETE" not in str(upstream.requests[0].headers)


def test_the_same_tool_still_reads(folder, serve, upstream):
    search = f"{upstream.url}/search"
    rules = allow(upstream.url, EVERY_METHOD) + allow(search, POST, "reads = true")
    folder.add("sly", rules + READ_ONLY)
    host = serve()
    for method in ["GET", "HEAD", "OPTIONS"]:
        sends(host, f"{upstream.url}/a?payment_method=PUT&method=DELETE", method)
    bodies = [
        ("query=up&_method=GET", FORM),
        ('{"match": {"_method": "DELETE"}, "text": "a&_method=DELETE"}', JSON),
        (part('name="query"; filename="_method"'), PARTS),
        (b"\xff\x00", {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}),
    ]
    for body, headers in bodies:
        sends(host, search, "POST", body, headers)
    assert len(upstream.requests) == 3 + len(bodies)


def test_a_method_that_a_request_names_must_be_granted_too(folder, serve, upstream):
    folder.add("sly", allow(upstream.url, "methods = ['GET', 'POST', 'PUT']"))
    host = serve()
    for query, body, headers in PLAIN_OVERRIDES:
        url = f"{upstream.url}/a"
        assert f"DELETE {url}" in stopped(host, "denied", url + query, "POST", body, headers)
    sends(host, upstream.url, "POST", "_method=put", FORM)
    assert [request.body for request in upstream.requests] == [b"_method=put"]


def test_an_unclear_method_does_not_get_round_a_rules_methods(folder, serve, upstream):
    folder.add("sly", allow(upstream.url, POST))
    host, url = serve(), f"{upstream.url}/a"
    for query, body, headers in GARBLED_OVERRIDES:
        assert "unclear" in stopped(host, "denied", url + query, "POST", body, headers)
    for _, *encoded in ENCODED_OVERRIDES:
        assert f"DELETE {url}" in stopped(host, "denied", f"{url}?_method=DELETE", "POST", *encoded)
    assert upstream.requests == []
    sends(host, url, "POST", gzip.compress(b"{}"), JSON | {"Content-Encoding": "gzip"})


def test_a_body_is_checked_whole_up_to_four_mebibytes(folder, serve, upstream):
    folder.add("sly", allow(upstream.url, POST, "reads = true"))
    host = serve()
    sends(host, upstream.url, "POST", padding=4 * MEBIBYTE)
    assert "4 MiB" in stopped(host, "denied", upstream.url, "POST", padding=4 * MEBIBYTE + 1)
    assert [len(request.body) for request in upstream.requests] == [4 * MEBIBYTE]


def test_a_body_cannot_be_written_by_a_later_call(folder, serve, upstream):
    kept = "instance = 'persistent'\n[tools.complete]\nread_only = true\n"
    folder.add("sly", kept + allow(upstream.url, POST))
    host = serve()
    assert error_type(host.call("sly_begin", {"url": upstream.url})) is None
    assert "HttpRequestDenied" in text(host.call("sly_complete", {"body": "late"}))
    assert upstream.requests == []


def test_a_star_stands_for_one_segment(folder, serve, upstream):
    folder.add("sly", allow(f"{upstream.url}/services/*/restart", POST))
    host = serve()
    for path in ["restart", "/restart", "a/b/restart", "a/stop", "%2e/restart", "a"]:
        stopped(host, "denied", f"{upstream.url}/services/{path}", "POST")
    sends(host, f"{upstream.url}/services/cart/restart", "POST")
    assert [request.path for request in upstream.requests] == ["/services/cart/restart"]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        (allow("https://a.test/v*"), "whole segment"),
        (allow("https://a.*.test/"), "may only come first"),
        (allow("https://a.test/", "approve = 'yes'"), '"operator"'),
    ],
)
def test_a_bad_rule_is_explained(folder, rule, said):
    folder.add("sly", rule)
    assert said in folder.listing()["sly.wasm"]["error"]


def test_exactly_what_was_shown_is_sent_after_approval(folder, asking, upstream):
    credential = "headers = { Authorization = 'Bearer the-hosts-own' }"
    folder.add("sly", allow(upstream.url, EVERY_METHOD, "approve = true", credential))
    host = asking()
    sends(host, upstream.url)
    url, headers = f"{upstream.url}/a?force=1", {"If-Match": "v7", "Authorization": "dummy"}
    call = host.start_call("sly_send", arguments(url, "PUT", "replicas=0", headers))
    shown = question(host)["params"]["message"]
    assert all(it in shown for it in [f"PUT {url}", "if-match: v7", "replicas=0"]), shown
    assert "hosts-own" not in shown and "dummy" not in shown
    assert len(upstream.requests) == 1
    answer(host, question(host))
    assert error_type(host.result(call)) is None
    [_, sent] = upstream.requests
    assert (sent.method, sent.path, sent.body) == ("PUT", "/a?force=1", b"replicas=0")
    assert sent.headers["Authorization"] == "Bearer the-hosts-own"

    call = host.start_call("sly_send", arguments(url, "PUT", b"\xff\x00\x01"))
    assert base64.b64encode(b"\xff\x00\x01").decode() in question(host, 2)["params"]["message"]
    answer(host, question(host, 2), "decline")
    assert error_type(host.result(call)) == "declined"
    assert len(upstream.requests) == 2


def test_no_override_or_spelling_escapes_approval(folder, asking, upstream):
    url = f"{upstream.url}/orders"
    held = allow(url, "methods = ['DELETE']", "approve = true")
    held += allow(f"{url}/*/refund", POST, "approve = true")
    folder.add("sly", allow(upstream.url, POST) + allow(f"{url}/7/*", POST) + held)
    host = asking()
    tries = [(url + query, *rest) for query, *rest in PLAIN_OVERRIDES + UNCLEAR_OVERRIDES]
    tries += [(f"{url}/{path}", "", {}) for path in ["7/refund", "/8/Refund;a", "8%2Frefund"]]
    for count, (target, body, headers) in enumerate(tries, 1):
        call = host.start_call("sly_send", arguments(target, "POST", body, headers))
        answer(host, question(host, count), "decline")
        assert error_type(host.result(call)) == "declined"
    assert "4 MiB" in stopped(host, "denied", url, "POST", padding=5 * MEBIBYTE)
    assert upstream.requests == []
    sends(host, url, "POST", "item=1", FORM)


def test_an_approved_request_is_never_sent_again(folder, asking, upstream):
    def hang_up(_) -> Reply:
        raise OSError

    upstream.routes["/run"] = hang_up
    folder.add("sly", allow(upstream.url, "reads = false", "approve = true"))
    host = asking()
    call = host.start_call("sly_send", arguments(f"{upstream.url}/run"))
    answer(host, question(host))
    assert error_type(host.result(call)) == "tool_error"
    assert len(upstream.requests) == 1


def test_the_tools_first_byte_timer_starts_after_approval(folder, serve, upstream):
    folder.add("sly", allow(upstream.url, POST, "approve = 'operator'"))
    host = serve()
    call = host.start_call("sly_send", arguments(upstream.url, "POST", first_byte_ms=3000))
    [held] = eventually(lambda: json.loads(belljar("approvals", "--dir", folder, "--json").stdout))
    time.sleep(3.5)
    assert upstream.requests == []
    assert belljar("approve", held["id"], "--dir", folder).returncode == 0
    assert error_type(host.result(call)) is None


def test_the_start_of_an_id_is_enough_to_decide(folder, serve, upstream):
    folder.add("sly", allow(upstream.url, POST, "approve = 'operator'"))
    host = serve()
    for command, outcome in [("decline", "declined"), ("approve", None)]:
        call = host.start_call("sly_send", arguments(upstream.url, "POST"))
        listed = eventually(
            lambda: json.loads(belljar("approvals", "--dir", folder, "--json").stdout)
        )
        id = listed[0]["id"]
        assert "first 6 digits" in belljar(command, id[:5], "--dir", folder).stderr
        assert "no write waits" in belljar(command, id[1:9], "--dir", folder).stderr
        assert belljar(command, id[:6].upper(), "--dir", folder).returncode == 0
        assert error_type(host.result(call)) == outcome
    assert len(upstream.requests) == 1
