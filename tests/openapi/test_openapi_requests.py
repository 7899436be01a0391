"""What goes on the wire for each style and body, and what no argument can do to a request."""

import json
from email import message_from_bytes
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openapi_support import STRING, body, described, operation, parameter, place
from support import error_type, text

VALUES = ["blue", ["blue", "black"], {"R": 100, "G": 200}]
# From the table of style examples in OpenAPI 3.1.1. `None` is a case that it leaves undefined.
STYLES = {
    ("path", "simple", False): ["blue", "blue,black", "R,100,G,200"],
    ("path", "simple", True): ["blue", "blue,black", "R=100,G=200"],
    ("path", "label", False): [".blue", ".blue,black", ".R,100,G,200"],
    ("path", "label", True): [".blue", ".blue.black", ".R=100.G=200"],
    ("path", "matrix", False): [";color=blue", ";color=blue,black", ";color=R,100,G,200"],
    ("path", "matrix", True): [";color=blue", ";color=blue;color=black", ";R=100;G=200"],
    ("query", "form", False): ["color=blue", "color=blue,black", "color=R,100,G,200"],
    ("query", "form", True): ["color=blue", "color=blue&color=black", "R=100&G=200"],
    ("query", "spaceDelimited", False): [None, "color=blue%20black", "color=R%20100%20G%20200"],
    ("query", "pipeDelimited", False): [None, "color=blue%7Cblack", "color=R%7C100%7CG%7C200"],
    ("query", "deepObject", True): [None, None, "color%5BR%5D=100&color%5BG%5D=200"],
    ("header", "simple", False): ["blue", "blue,black", "R,100,G,200"],
    ("header", "simple", True): ["blue", "blue,black", "R=100,G=200"],
    ("cookie", "form", False): ["color=blue", "color=blue,black", "color=R,100,G,200"],
}


def test_every_style_is_written_as_the_specification_shows(api, upstream):
    paths = {
        f"/{n}/{{color}}" if where == "path" else f"/{n}/": {
            "get": operation(f"s{n}", parameter("color", where, style=style, explode=explode))
        }
        for n, (where, style, explode) in enumerate(STYLES)
    }
    host = api(described(paths))
    for n, ((where, *style), written) in enumerate(STYLES.items()):
        for value, expected in zip(VALUES, written, strict=True):
            if expected:
                assert text(host.call(f"api_s{n}", {"color": value})) == "ok"
                sent = upstream.requests[-1]
                in_url = sent.path.removeprefix(f"/v1/{n}/").removeprefix("?")
                headers = {"header": sent.headers["color"], "cookie": sent.headers["Cookie"]}
                assert headers.get(where, in_url) == expected, (where, style)


def test_swagger_s_collection_formats_and_forms(api, upstream):
    def listed(name, where="query", **more):
        return {"name": name, "in": where, "type": "array", "items": STRING} | more

    formats = [listed(it, collectionFormat=it) for it in ["ssv", "tsv", "pipes", "multi"]]
    note = {"name": "note", "in": "formData", "type": "string", "required": True}
    paths = {
        "/a": {"post": operation("a", listed("csv"), *formats, listed("tags", "formData"), note)}
    }
    host = api(described(paths, "2.0", host="elsewhere.invalid", basePath="/other"))
    lists = {name: ["a", "b"] for name in ["csv", "ssv", "tsv", "pipes", "multi"]}

    assert "note" in text(host.call("api_a", {"body": {}}))
    host.call("api_a", lists | {"body": {"tags": ["x", "y"], "note": "a&b=c é"}})

    [sent] = upstream.requests
    assert sent.path == "/v1/a?csv=a,b&ssv=a%20b&tsv=a%09b&pipes=a%7Cb&multi=a&multi=b"
    assert sent.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert sent.body == b"tags=x,y&note=a%26b%3Dc%20%C3%A9"


def test_parameters_that_clash_each_reach_their_own_place(api, upstream):
    places = [("id", "query"), ("id", "path"), ("id", "header"), ("select", "query")]
    places += [("body", "query"), ("$filter", "query"), ("page[size]", "query")]
    put = operation("put", *(parameter(*it) for it in places), requestBody=body({}))
    host = api(described({"/a/{id}": {"put": put}}))
    names = ["id", "id_query", "id_header", "select_query", "body_query", "filter", "page_size"]

    assert list(host.tools()["api_put"]["inputSchema"]["properties"]) == [*names, "body", "select"]
    host.call("api_put", {name: name for name in names} | {"body": {"id": 1}})

    [sent] = upstream.requests
    query = "id=id_query&select=select_query&body=body_query&%24filter=filter"
    assert sent.path == f"/v1/a/id?{query}&page%5Bsize%5D=page_size"
    assert (sent.headers["id"], sent.body) == ("id_header", b'{"id":1}')


def test_an_argument_stays_one_segment_and_one_value(api, upstream):
    get = operation(
        "get", parameter("id", "path"), parameter("q", "query"), parameter("c", "cookie")
    )
    paths = {"/pets/{id}/toys": {"get": get}, "/{a}{b}": {"get": operation("two")}}
    host = api(described(paths), 'slashes_in = ["id"]')

    host.call("api_get", {"id": "a/b?c#d@e\\%", "q": "1&admin=1#", "c": "x; admin=1"})
    [sent] = upstream.requests
    assert sent.path == "/v1/pets/a%2Fb%3Fc%23d%40e%5C%25/toys?q=1%26admin%3D1%23"
    assert sent.headers["Cookie"] == "c=x%3B%20admin%3D1"

    for value in ["", ".", "..", "/", "../admin", "a/../b", "..\\b", "%2e%2e", "..;", [], None]:
        result = host.call("api_get", {"id": value})
        assert error_type(result) == "invalid_arguments" and "id" in text(result), value
    assert all(host.call("api_get", {"id": it})["isError"] for it in ["..?", "..#", "..\0"])
    assert all(
        host.call("api_two", {"a": a, "b": b})["isError"] for a, b in [("%2", "e"), ("%2", "f")]
    )
    assert len(upstream.requests) == 1


def test_a_slash_needs_the_word_of_the_description_or_the_operator(api, upstream):
    marks = {"plain": {}, "reserved": {"allowReserved": True}, "multi": {"x-multi-segment": True}}
    paths = {
        f"/{name}/{{id}}": {"get": operation(name, parameter("id", "path", **mark))}
        for name, mark in marks.items()
    }
    paths["/named/{id}/{ref}"] = {"get": operation("named")}
    host = api(described(paths), 'slashes_in = ["ref"]')

    for value in ["1/admin", "1\\admin", "1%2Fadmin", "1%5cadmin", ["1", "a/b"]]:
        result = host.call("api_plain", {"id": value})
        assert error_type(result) == "invalid_arguments" and 'slashes_in = ["id"]' in text(result)
    assert host.call("api_named", {"id": "a/b", "ref": "c"})["isError"]
    assert upstream.requests == []

    host.call("api_reserved", {"id": "a/b"})
    host.call("api_multi", {"id": "a/b"})
    host.call("api_named", {"id": "1", "ref": "a/b"})
    assert [it.path.endswith("/a%2Fb") for it in upstream.requests] == [True] * 3


def test_a_slash_cannot_lead_to_another_operation(api, upstream):
    named = {
        "/pets/{id}": "pet",
        "/pets/{id}/secrets": "secrets",
        "/pets/{id}/files/{path}": "file",
        "/pets/{id}/{year}.csv": "report",
    }
    paths = {path: {"get": operation(name)} for path, name in named.items()}
    paths["/pets/{id}/feed"] = {"post": operation("feed")}
    host = api(described(paths), 'only = ["pet", "file"]\nslashes_in = ["*"]')

    spellings = ["1/secrets", "1//Secrets/", "1\\secrets", "1%2Fsecrets", "1/secrets;a"]
    others = dict.fromkeys(spellings, "secrets") | {"1/files/a/b": "file", "1/2.csv": "report"}
    for value, other in others.items():
        result = host.call("api_pet", {"id": value})
        assert error_type(result) == "invalid_arguments" and f"`{other}`" in text(result), value
    assert host.call("api_file", {"id": "1/secrets", "path": "a"})["isError"]
    assert upstream.requests == []

    host.call("api_pet", {"id": "group/feed"})
    host.call("api_file", {"id": "1", "path": "docs/secrets"})
    sent = [it.path for it in upstream.requests]
    assert sent == ["/v1/pets/group%2Ffeed", "/v1/pets/1/files/docs%2Fsecrets"]


@pytest.mark.parametrize("alone", [False, True], ids=["under a wider rule", "alone"])
def test_a_slash_does_not_stretch_the_star_of_a_rule_for_reads(folder, serve, upstream, alone):
    base, description = upstream.url, described({"/s/{id}/find": {"post": operation("find")}})
    reads = f'[[http]]\nallow = "{base}/s/*/find"\nmethods = ["POST"]\nreads = true\n'
    reads += "[tools.find]\nread_only = true"
    place(folder, description, base, 'slashes_in = ["id"]', reads)
    if alone:
        start = (folder / "api.toml").read_text().partition("[[http]]")[0]
        folder.write("api.toml", start + reads)
    host = serve()

    assert text(host.call("api_find", {"id": "web"})) == "ok"
    assert error_type(host.call("api_find", {"id": "web/restart"})) == "read_only"
    assert [it.path for it in upstream.requests] == ["/s/web/find"]


def test_any_text_arrives_whole_in_its_place_or_is_refused(api, upstream):
    get = operation("get", parameter("id", "path"), parameter("q", "query"))
    host = api(described({"/pets/{id}/toys": {"get": get}}), 'slashes_in = ["id"]')
    texts = st.text("./\\%2eEfF?#&=;:@ +\t\r\né", max_size=6) | st.text(max_size=6)

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(texts, texts)
    def check(id, q):
        upstream.requests.clear()
        if host.call("api_get", {"id": id, "q": q}).get("isError"):
            assert upstream.requests == [] and (not id.strip("/") or "." in id or "%" in id)
            return
        path, _, query = upstream.requests[0].path.partition("?")
        assert [unquote(it) for it in path.split("/")] == ["", "v1", "pets", id, "toys"]
        assert parse_qsl(query, keep_blank_values=True) == [("q", q)]

    check()


def test_an_argument_sets_no_header_but_its_own(api, upstream):
    names = ["X-Note", "Host", "Authorization", "Content-Length", "X-Api-Key"]
    get = operation("get", *(parameter(name, "header", STRING) for name in names))
    schemes = {"key": {"type": "apiKey", "in": "header", "name": "x-api-key"}}
    host = api(described({"/a": {"get": get}}, components={"securitySchemes": schemes}))

    assert list(host.tools()["api_get"]["inputSchema"]["properties"]) == ["X-Note", "select"]
    assert "line break" in text(host.call("api_get", {"X-Note": "a\r\nX-Admin: 1"}))
    assert error_type(host.call("api_get", {"X-Admin": "1"})) == "invalid_arguments"
    assert upstream.requests == []


def test_null_is_sent_in_a_body_and_leaves_out_a_parameter(api, upstream):
    pet = {"type": "object", "required": ["name"], "properties": {"name": STRING}}
    owned = {"properties": {"owner": STRING | {"nullable": True}}}
    item = {
        "put": operation("put", parameter("q", "query", STRING), requestBody=body(owned)),
        "patch": operation("patch", requestBody=body(pet, "application/merge-patch+json")),
        "post": operation("post", requestBody=body(STRING | {"nullable": True})),
    }
    host = api(described({"/a": item}))

    host.call("api_put", {"q": None, "body": {"owner": None}})
    host.call("api_patch", {"body": {"name": None}})
    host.call("api_patch", {"body": {}})
    host.call("api_post", {"body": None})

    sent = [(it.path, json.loads(it.body)) for it in upstream.requests]
    assert sent == [("/v1/a", it) for it in [{"owner": None}, {"name": None}, {}, None]]
    assert upstream.requests[1].headers["Content-Type"] == "application/merge-patch+json"


def test_a_part_s_name_and_content_cannot_make_another_part(api, upstream):
    form = {"properties": {"file": STRING | {"format": "binary"}}}
    host = api(
        described({"/a": {"post": operation("a", requestBody=body(form, "multipart/form-data"))}})
    )
    file = {"text": "\r\n--belljar-0\r\n", "filename": 'a"; name="admin\r\n'}

    host.call("api_a", {"body": {"file": file, "meta": {"a": 1}}})
    assert host.call("api_a", {"body": {"file": file | {"content_type": "a/b\r\nX: 1"}}})["isError"]
    assert "base64" in text(host.call("api_a", {"body": {"file": {"base64": "!"}}}))

    [sent] = upstream.requests
    head = f"Content-Type: {sent.headers['Content-Type']}\r\n\r\n".encode()
    first, second = message_from_bytes(head + sent.body).get_payload()
    assert first.get_param("name", header="Content-Disposition") == "file"
    assert first.get_payload() == file["text"]
    assert (second["Content-Type"], second.get_payload()) == ("application/json", '{"a":1}')


def test_a_get_is_marked_read_only_and_held_to_it(api, upstream):
    host = api(described({"/a": {"get": operation("get", parameter("_method", "query"))}}))
    assert host.tools()["api_get"]["annotations"]["readOnlyHint"]
    assert host.call("api_get", {"_method": "DELETE"})["isError"] and upstream.requests == []
