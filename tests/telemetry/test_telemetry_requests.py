"""What spans and metrics say of prompts, resources and JSON-RPC errors."""

import pytest
from support import LEGACY, MODERN
from support.tracing import having

CAPTURE = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
CODE = "rpc.response.status_code"
LISTED, FILLED, UNKNOWN = "test://static-text", "test://template/7/data", "test://nothing"


def spans(otlp, method):
    found = [it for it in otlp.spans() if it["attributes"].get("mcp.method.name") == method]
    return [span["attributes"] for span in sorted(found, key=lambda span: span["start"])]


def series(otlp, method):
    """The labels of each of a method's used series, less the method."""
    records = having(otlp.metrics(), name="mcp.server.operation.duration")
    labels = [record["attributes"] for record in records if record["point"].count]
    own = (it for it in labels if it["mcp.method.name"] == method)
    return {frozenset(it.items() - {("mcp.method.name", method)}) for it in own}


@pytest.mark.parametrize(
    ("variables", "manifest", "shown"),
    [
        ({}, "", [LISTED, None, None]),
        (CAPTURE, "", [LISTED, FILLED, UNKNOWN]),
        (CAPTURE, "capture = false", [LISTED, None, UNKNOWN]),
        (
            CAPTURE,
            "env.A = { secret = 'template/7' }",
            [LISTED, "test://[redacted]/data", UNKNOWN],
        ),
    ],
)
def test_a_uri_that_is_not_listed_is_content(folder, serve, otlp, variables, manifest, shown):
    folder.add("conformance", manifest)
    host = serve(era=LEGACY, env=otlp.env | variables)
    methods = ["resources/read", "resources/subscribe", "resources/unsubscribe"]
    for method in methods:
        for uri in [LISTED, FILLED, UNKNOWN]:
            host.request(method, {"uri": uri})
    host.close()
    for method in methods:
        assert [span.get("mcp.resource.uri") for span in spans(otlp, method)] == shown


@pytest.mark.parametrize("era", [LEGACY, MODERN])
def test_the_code_is_the_one_that_the_client_got(folder, serve, otlp, era):
    folder.add("conformance", 'prefix = ""')
    host = serve(era=era, env=otlp.env)
    requests = {
        "resources/read": {"uri": UNKNOWN},
        "prompts/get": {"name": "test_prompt_with_arguments"},
        "tools/call": {"name": "invented"},
    }
    replies = {method: host.request(method, params) for method, params in requests.items()}
    host.close()
    for method, reply in replies.items():
        code = str(reply["error"]["code"])
        assert [span.get(CODE) for span in spans(otlp, method)] == [code]
        assert [dict(labels).get(CODE) for labels in series(otlp, method)] == [code]


def test_only_the_catalog_s_prompts_get_a_series(folder, serve, otlp):
    folder.add("conformance", 'prefix = ""')
    host = serve(env=otlp.env)
    for name in ["test_simple_prompt", "invented1", "invented2"]:
        host.request("prompts/get", {"name": name})
    host.close()
    assert series(otlp, "prompts/get") == {
        frozenset({("gen_ai.prompt.name", "test_simple_prompt")}),
        frozenset({(CODE, "-32602")}),
    }
