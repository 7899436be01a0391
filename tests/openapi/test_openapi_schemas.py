"""Which tools a description gives, and what their schemas take."""

import re

from jsonschema import Draft202012Validator
from openapi_support import STRING, assert_clients_take, body, described, operation, parameter, ref
from support import error_type, text

LOOSE_YAML = """\
\ufeffopenapi: 3.0
info: {title: Loose, version: 2024-01-01}
x-common: &paged
  name: limit
  in: query
  schema: {type: integer, example: many, default: ten, minimum: "1"}
paths:
  /pets/{id}:
    get:
      summary: One pet
      parameters:
        - <<: *paged
        - {name: country, in: query, schema: {type: string, enum: [no, se], pattern: "(?<"}}
      responses:
        200: {description: ok, content: {application/json: {schema: {type: nonsense}}}}
        default:
    x-internal: true
""".replace("\n", "\r\n")


def posting(schema, version="3.0.3", **schemas):
    paths = {"/a": {"post": operation("a", requestBody=body(schema))}}
    return described(paths, version, components={"schemas": schemas})


def body_of(host):
    tool = host.tools()["api_a"]
    assert_clients_take(tool)
    return tool["inputSchema"]["properties"]["body"]


def test_a_loose_description_in_yaml_loads(api, upstream):
    host = api(LOOSE_YAML)
    [tool] = host.tools().values()
    assert_clients_take(tool)
    assert (tool["name"], tool["description"]) == (
        "api_get_pets_by_id",
        "One pet\n\nGET /pets/{id}",
    )
    assert tool["annotations"]["readOnlyHint"]
    host.call(tool["name"], {"id": 7, "limit": 3, "country": "no"})
    assert upstream.requests[0].path == "/v1/pets/7?limit=3&country=no"


def test_names_do_not_depend_on_order_and_never_collide(api):
    ids = {"/a": "pets/listAll", "/b": "same", "/c": "Same", "/d-e": "", "/d_e": "", "/f": "取得"}
    forwards, backwards = (
        {
            name: tool["description"]
            for name, tool in api(described({it: {"get": operation(ids[it])} for it in order}))
            .tools()
            .items()
        }
        for order in [list(ids), list(ids)[::-1]]
    )
    assert forwards == backwards and len(forwards) == len(ids)
    assert {"api_pets_list_all", "api_get_b", "api_get_c", "api_get_f"} < set(forwards)


def test_all_of_is_merged_and_read_only_fields_are_not_asked_for(api):
    base = {"properties": {"id": ref("Id"), "name": STRING}, "additionalProperties": False}
    more = {"required": ["id", "name"], "properties": {"owner": ref("Owner"), "vet": ref("Owner")}}
    owner = {"type": "string", "enum": ["ada"], "nullable": True}
    schemas = {"Base": base, "Id": STRING | {"readOnly": True}, "Owner": owner}
    host = api(posting({"allOf": [ref("Base"), more]}, **schemas))

    schema = body_of(host)
    assert (list(schema["properties"]), schema["required"]) == (["name", "owner", "vet"], ["name"])
    assert text(host.call("api_a", {"body": {"name": "Rex", "owner": None, "vet": "ada"}})) == "ok"
    refused = host.call("api_a", {"body": {"name": "Rex", "vet": "bob"}})
    assert error_type(refused) == "invalid_arguments" and "vet" in text(refused)


def test_a_schema_that_contains_itself_takes_any_depth(api):
    tree = {
        "type": "object",
        "properties": {"name": STRING, "children": {"type": "array", "items": ref("Tree")}},
    }
    host = api(posting(ref("Tree"), Tree=tree | {"allOf": [ref("Loop")]}, Loop=ref("Loop")))
    deep = {"name": "leaf"}
    for _ in range(20):
        deep = {"name": "branch", "children": [deep]}

    assert "$ref" not in str(body_of(host))
    assert text(host.call("api_a", {"body": deep})) == "ok"
    assert host.call("api_a", {"body": {"children": [1]}})["isError"]


def test_both_versions_keywords_keep_their_meaning(api):
    properties = {
        "old": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
        "new": {"type": ["integer", "null"], "exclusiveMaximum": 5},
        "kind": {"const": "pet"},
        "port": {"type": "string", "format": "int-or-string"},
        "either": {"oneOf": [{"type": "integer"}, {"type": "number"}]},
    }
    takes = Draft202012Validator(
        body_of(api(posting({"properties": properties}, "3.1.0")))
    ).is_valid
    assert takes({"old": 0.5, "new": None, "kind": "pet", "either": 1, "port": 8080})
    assert not any(map(takes, [{"old": 0}, {"new": 5}, {"kind": "toy"}, {"either": "1"}]))


def test_references_that_multiply_give_a_small_schema(api):
    levels = {
        f"L{n}": {"type": "object", "properties": {k: ref(f"L{n + 1}") for k in "abcdefgh"}}
        for n in range(30)
    }
    host = api(posting(ref("L0"), **levels))
    assert 100 < len(str(body_of(host))) < 50_000
    assert text(host.call("api_a", {"body": {"a": {"b": {"c": {"d": {"e": {}}}}}}})) == "ok"


def test_an_operation_that_cannot_work_is_skipped_with_the_reason(api, folder, upstream):
    remote = {"$ref": f"{upstream.url}/shared.json#/it"}
    paths = {
        "/fine": {"post": operation("fine", requestBody=body(remote)), "trace": operation("trace")},
        "/far": {"get": operation("far", remote)},
        "/lost": {"get": operation("lost", {"$ref": "#/components/parameters/lost"})},
        "/../up": {"get": operation("up")},
        "/mixed": {"post": operation("mixed", requestBody=body({}, "multipart/mixed"))},
        "/odd": {"get": operation("odd", parameter("a b", "header", required=True))},
    }
    assert list(api(described(paths)).tools()) == ["api_fine"]

    [listed] = folder.listing().values()
    reasons = dict(re.findall(r"`(\w+)` is skipped: (.*)", "\n".join(listed["warnings"])))
    expected = {"trace": "TRACE", "far": "nothing is fetched", "lost": "not in the description"}
    expected |= {"up": "`..`", "mixed": "multipart/form-data", "odd": '"a b"'}
    assert set(reasons) == set(expected)
    assert all(words in reasons[name] for name, words in expected.items()), reasons
    assert upstream.requests == []


def test_only_picks_operations(api):
    paths = {f"/{name}": {"get": operation(name)} for name in ["listPets", "getPet", "dropPet"]}
    host = api(described(paths), 'only = ["list_*", "get_*"]')
    assert set(host.tools()) == {"api_list_pets", "api_get_pet"}
