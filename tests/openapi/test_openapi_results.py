"""Responses as results: as they come, filtered by `select`, and within the budget."""

import base64
import itertools
import json
import re

import pytest
from openapi_support import answer, described, operation
from support import Reply, error_type, text

JSON = {"Content-Type": "application/json"}
PODS = {
    "items": [{"name": f"pod-{n}", "ready": n != 7, "log": "x" * 200} for n in range(2000)],
    "metadata": {"continue": "page-2"},
}
ONLY_A_NUMBER = {"200": {"content": {"application/json": {"schema": {"type": "number"}}}}}
PATHS = {"/a": {"get": operation("get", responses=ONLY_A_NUMBER), "post": operation("post")}}


@pytest.fixture
def host(api):
    return api(described(PATHS), env={"CANARY": "yellow"})


@pytest.fixture
def answers(upstream):
    def set_reply(body, status=200, headers=JSON):
        body = body if isinstance(body, str | bytes) else json.dumps(body)
        upstream.routes["/v1/a"] = Reply(body, status, headers)

    return set_reply


def test_a_response_is_passed_on_as_it_comes_with_its_links(host, answers):
    written = '{"z": 1.10, "id": 123456789012345678901234567890}'
    link = '<https://api.invalid/a?page=2>; rel="next"'
    answers(written, headers=JSON | {"Link": link, "X-Total-Count": "9", "Set-Cookie": "s=1"})
    body, links = host.call("api_get")["content"]
    assert body["text"] == written
    assert sorted(links["text"].splitlines()) == [f"link: {link}", "x-total-count: 9"]
    assert text(host.call("api_get", {"select": ".id"})).startswith(
        "123456789012345678901234567890"
    )


def test_images_files_and_nothing(host, answers):
    png = b"\x89PNG\r\n\x1a\n\0\0"
    answers(png, headers={"Content-Type": "image/png"})
    [image] = host.call("api_get")["content"]
    assert (image["type"], image["mimeType"]) == ("image", "image/png")
    assert base64.b64decode(image["data"]) == png

    answers(png, headers={"Content-Type": "application/zip"})
    assert base64.b64decode(host.call("api_get")["content"][0]["resource"]["blob"]) == png
    answers(png * 10_000, headers={"Content-Type": "application/zip"})
    assert "100000 bytes of application/zip" in text(host.call("api_get"))

    answers("", 204)
    assert text(host.call("api_post", {"select": ".id"})) == "HTTP 204 No Content"


def test_a_failure_gives_the_status_and_the_start_of_the_body(host, answers):
    answers("Slow down. " + "é" * 50_000, 429, {"Retry-After": "30"})
    result = host.call("api_get", {"select": ".items"})
    assert error_type(result) == "tool_error"
    assert "HTTP 429 Too Many Requests: Slow down." in text(result)
    assert "retry-after: 30" in text(result) and len(text(result)) < 3000


def test_select_filters_json_and_text(host, answers):
    answers(PODS)
    unready = "[.items[] | select(.ready | not) | .name]"
    assert answer(host.call("api_get", {"select": unready})) == ["pod-7"]
    assert answer(host.call("api_get", {"select": ".items[:2][].name"})) == ["pod-0", "pod-1"]
    answers("one\ntwo\nthree", headers={"Content-Type": "text/plain"})
    assert answer(host.call("api_get", {"select": 'split("\\n")[-1]'})) == "three"
    for body, value in [("007", "007"), ("# up\n12", "# up\n12"), ("[a]", "[a]"), ("12\n", 12)]:
        answers(body, headers={"Content-Type": "text/plain"})
        assert answer(host.call("api_get", {"select": "."})) == value


@pytest.mark.parametrize(
    "select",
    [".a |", "nonsense(1)", "env", "$ENV.CANARY", 'include "a"; .', "input", "(" * 99_000],
    ids=lambda it: it[:12],
)
def test_a_bad_filter_is_refused_before_anything_is_sent(host, upstream, select):
    result = host.call("api_post", {"select": select})
    assert error_type(result) == "invalid_arguments" and "select" in text(result)
    assert "yellow" not in text(result) and upstream.requests == []


@pytest.mark.parametrize("select", ["[range(1e9)]", "def f: 1 + f; f", '"x" * 4000000000'])
def test_a_filter_without_end_harms_nothing(host, answers, select):
    answers([1])
    result = host.call("api_get", {"select": select})
    assert result["isError"] and "time or memory" in text(result)
    assert answer(host.call("api_get", {"select": ".[0]"})) == 1
    with open(f"/proc/{host.process.pid}/status") as status:
        assert int(re.search(r"VmHWM:\s+(\d+)", status.read())[1]) < 150_000


def test_a_large_result_is_its_shape_its_start_and_a_filter_that_works(host, answers):
    answers(PODS)
    result = host.call("api_get")
    outline = answer(result)

    assert len(text(result)) < 40_000
    item = {"name": "string", "ready": "boolean", "log": "string"}
    assert outline["shape"]["items"] == ["list of 2000", item]
    assert outline["start"]["items"] == [*PODS["items"][:20], "… 1980 more items"]
    assert outline["start"]["metadata"] == PODS["metadata"]
    suggested = re.search(r"such as `(.+?)`", outline["advice"])[1]
    assert answer(host.call("api_get", {"select": suggested}))[0] == PODS["items"][0]
    assert "too_large" in answer(host.call("api_get", {"select": ".items"}))


def test_whatever_is_large_comes_back_as_whole_json_within_the_budget(api, answers):
    host = api(described(PATHS), "result_tokens = 500")
    wide = {f"key-{n}": {"a": [n] * 50} for n in range(5000)}
    cut = json.dumps(PODS)[:-9]
    for large in [
        wide,
        ['"\u0001é' * 9000],
        {"k" * 9000: 1},
        [[[[0] * 30] * 30] * 30],
        cut,
        "a\n" * 9000,
    ]:
        answers(large)
        result = host.call("api_get")
        assert "too_large" in answer(result) and len(text(result).encode()) <= 2000

    answers(json.dumps([1] * 300, indent=8))
    assert answer(host.call("api_get")) == [1] * 300


def test_a_write_is_never_told_to_call_again(host, answers):
    answers(PODS)
    for arguments in [{}, {"select": ".items.name"}, {"select": "def f: 1 + f; f"}]:
        result = host.call("api_post", arguments)
        assert "must not be repeated" in answer(result)["advice"]
        assert "again" not in text(result).lower()

    answers({"id": 5})
    result = host.call("api_post", {"select": ".id.x"})
    assert answer(result) == {"id": 5} and "must not be repeated" in text(result)
    assert host.call("api_get", {"select": ".id.x"})["isError"]


def test_a_post_that_only_reads_may_be_narrowed(api, answers):
    answers(PODS)
    host = api(described(PATHS), rule="reads = true")
    assert "`select`" in answer(host.call("api_post"))["advice"]


def test_a_get_that_writes_is_not_marked_read_only_or_told_to_call_again(api, answers):
    answers(PODS)
    host = api(described(PATHS), rule="reads = false")
    assert not host.tools()["api_get"].get("annotations", {}).get("readOnlyHint")
    assert "must not be repeated" in answer(host.call("api_get"))["advice"]


def test_an_endless_or_broken_response_is_an_error_that_says_what_is_known(host, upstream):
    upstream.routes["/v1/a"] = Reply(itertools.repeat(b"[" * 65536))
    assert "limit" in text(host.call("api_get"))

    upstream.routes["/v1/a"] = Reply(iter([b"{"]), headers={"Content-Length": "9"})
    assert "may have carried out the request" in text(host.call("api_post"))
