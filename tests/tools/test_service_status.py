"""`get_service_status` in the real host, against servers on loopback."""

import json
import socket

import jsonschema
import pytest
from oncall import answer, documented_manifest, failure_kinds, install
from support import Reply, error_type, text

TOOL = "get_service_status"
ACTUATOR = {
    "status": "DOWN",
    "components": {
        "ping": {"status": "UP"},
        "db": {"status": "DOWN", "details": {"error": "Connection refused"}},
    },
}


@pytest.fixture
def host(folder, serve, upstream, otlp):
    install(folder, TOOL)
    return serve(env=otlp.env | {"SHOP_URL": upstream.url, "UPSTREAM_TIMEOUT": "25s"})


def test_a_failing_service_is_an_answer_that_fits_the_schema(host, upstream):
    upstream.routes["/health/orders"] = Reply(json.dumps(ACTUATOR), 503)
    health = answer(host.call(TOOL, {"service": "orders"}))
    jsonschema.validate(health, host.tools()[TOOL]["outputSchema"])
    assert (health["status"], health["http_status"]) == ("unhealthy", 503)
    assert health["dependencies"] == [
        {"name": "db", "status": "unhealthy", "message": "Connection refused"},
        {"name": "ping", "status": "healthy"},
    ]


def test_a_body_that_comes_in_pieces_is_read_whole(host, upstream):
    pieces = [b'{"padding": "', *[b"x" * 50_000] * 20, b'", "status": "degraded"}']
    upstream.routes["/health/orders"] = Reply(pieces)
    assert answer(host.call(TOOL, {"service": "orders"}))["status"] == "degraded"


def test_a_name_stays_one_part_of_the_path(host, upstream):
    assert answer(host.call(TOOL, {"service": "café 1?x#y"}))["status"] == "healthy"
    for name in ["..", "../admin"]:
        assert error_type(host.call(TOOL, {"service": name}))
    assert [request.path for request in upstream.requests] == ["/health/caf%C3%A9%201%3Fx%23y"]


def test_an_unknown_service_is_an_error_with_the_servers_words(host, upstream):
    upstream.routes["/health/chekout"] = Reply("try checkout", 404)
    result = host.call(TOOL, {"service": "chekout"})
    assert error_type(result) == "tool_error" and "try checkout" in text(result)


def test_its_span_lies_between_the_call_and_the_request(host, otlp):
    host.call(TOOL, {"service": "a-private-name"})
    host.close()
    spans = {span["name"]: span for span in otlp.spans() if span["service"] == TOOL}
    own = spans["check health"]
    assert own["parent_span_id"] == spans[f"tools/call {TOOL}"]["span_id"]
    assert spans["GET"]["parent_span_id"] == own["span_id"]
    assert own["attributes"]["health.status"] == "healthy"
    assert b"a-private-name" not in otlp.exported()


def test_a_closed_port_is_unreachable(folder, otlp):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        env = otlp.env | {"SHOP_URL": f"http://127.0.0.1:{unlistening.getsockname()[1]}"}
        done = install(folder, TOOL).call(TOOL, {"service": "cart"}, env=env)
    assert done.returncode != 0 and "check that it runs" in done.stdout + done.stderr
    assert failure_kinds(otlp.spans()) == ["UpstreamUnreachable"]


def test_the_documented_manifest_gives_one_service_its_own_url(folder, serve, upstream):
    folder.add(TOOL, documented_manifest(TOOL).replace("https://gateway.example.com", upstream.url))
    assert answer(serve().call(TOOL, {"service": "card-gateway"}))["status"] == "healthy"
    assert [request.path for request in upstream.requests] == ["/ping"]


def test_without_a_manifest_it_says_what_to_set(folder, serve):
    folder.add(TOOL)
    assert "set HEALTH_URL under [env]" in text(serve().call(TOOL, {"service": "cart"}))


def test_bad_news_in_another_format_is_never_healthy(host, upstream):
    for body, status in [
        ('{"Status":"Degraded"}', "degraded"),
        ('{"status":1}', "unknown"),
        ('{"status":"ok","healthy":false}', "unhealthy"),
        ('{"Status":"running","Health":{"Status":"unhealthy"}}', "unhealthy"),
        ('{"status":"degraded","healthy":false}', "degraded"),
        ('{"status":"ok","state":"leader"}', "healthy"),
        ('{"status":{"indicator":"critical"}}', "unhealthy"),
        ("[+]ping ok\n[-]etcd failed: reason withheld\n", "unhealthy"),
    ]:
        upstream.routes["/health/orders"] = Reply(body)
        assert answer(host.call(TOOL, {"service": "orders"}))["status"] == status, body
