"""Export: its settings and protocols, and that it neither loses nor blocks."""

import signal
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from email.utils import formatdate

import grpc
import pytest
from support import Reply, belljar, eventually, receiving, text
from support.certificates import Certificates
from support.tracing import IN_TRACE, PARENT, TRACE, calls, counter, having
from support.unruly import allow

OTLP = "OTEL_EXPORTER_OTLP"
SERVICES = {
    "/v1/traces": "opentelemetry.proto.collector.trace.v1.TraceService",
    "/v1/logs": "opentelemetry.proto.collector.logs.v1.LogsService",
    "/v1/metrics": "opentelemetry.proto.collector.metrics.v1.MetricsService",
}


@pytest.fixture(autouse=True)
def unruly(folder):
    folder.add("unruly")


def print_and_close(host, meta=None):
    host.call("unruly_print", {"text": "a line"}, meta)
    assert host.close() == 0
    return host


def assert_has_every_signal(otlp):
    assert len(calls(otlp)) == 1
    assert having(otlp.logs(), body="a line", service="unruly")
    assert having(otlp.metrics(), name="belljar.tool.calls")


@contextmanager
def grpc_collector(otlp, credentials=None, screen=lambda path, context: None):
    """Google's gRPC server, which hands what it gets to `otlp`. Yields its address."""

    def service(path):
        def export(request, context):
            screen(path, context)
            otlp.headers.append(dict(context.invocation_metadata()))
            otlp.bodies[path].append(request)
            return b""

        methods = {"Export": grpc.unary_unary_rpc_method_handler(export)}
        return grpc.method_handlers_generic_handler(SERVICES[path], methods)

    server = grpc.server(ThreadPoolExecutor(3), [service(path) for path in SERVICES])
    if credentials:
        port = server.add_secure_port("127.0.0.1:0", credentials)
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None).wait()


def mutual_tls(certificates):
    return {
        f"{OTLP}_CERTIFICATE": certificates.authority,
        f"{OTLP}_CLIENT_CERTIFICATE": certificates.certificate,
        f"{OTLP}_CLIENT_KEY": certificates.key,
    }


def test_start_up_says_where_telemetry_goes(serve, otlp):
    assert "nowhere" in print_and_close(serve()).stderr
    assert otlp.url in print_and_close(serve(env=otlp.env)).stderr


def test_headers_gzip_and_resource_attributes(serve, otlp):
    variables = {
        f"{OTLP}_HEADERS": "authorization=Basic%20hush-hush,x-tenant=shop",
        f"{OTLP}_COMPRESSION": "gzip",
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=prod,service.name=ops",
    }
    host = print_and_close(serve(env=otlp.env | variables))
    assert_has_every_signal(otlp)
    sent = {(it["authorization"], it["x-tenant"], it["content-encoding"]) for it in otlp.headers}
    assert sent == {("Basic hush-hush", "shop", "gzip")}
    resource = calls(otlp)[0]["resource"]
    assert resource["deployment.environment.name"] == "prod"
    assert (resource["service.name"], resource["service.namespace"]) == ("unruly", "ops")
    assert "hush" not in host.stderr


def test_settings_serve_where_a_client_strips_the_environment(folder, serve, otlp):
    folder.settings(f"""
        [telemetry]
        endpoint = "{otlp.url}"
        headers = {{ x-tenant = "a=1,b%20" }}
        resource_attributes = {{ team = "on call" }}
        service_name = "from-the-file"
    """)
    print_and_close(serve(env={"OTEL_SERVICE_NAME": "from-the-variable"}))
    assert_has_every_signal(otlp)
    assert otlp.headers[0]["x-tenant"] == "a=1,b%20"
    resource = calls(otlp)[0]["resource"]
    assert (resource["team"], resource["service.namespace"]) == ("on call", "from-the-variable")


def test_a_signal_may_have_its_own_endpoint_or_none(serve, otlp):
    with receiving() as other:
        variables = {
            f"{OTLP}_LOGS_ENDPOINT": f"{other.url}/v1/logs",
            "OTEL_METRICS_EXPORTER": "none",
        }
        print_and_close(serve(env=otlp.env | variables))
    assert [len(it) for it in [calls(otlp), otlp.logs(), otlp.metrics()]] == [1, 0, 0]
    assert [len(it) for it in [other.spans(), other.logs(), other.metrics()]] == [0, 1, 0]


def test_a_disabled_sdk_exports_nothing(serve, otlp):
    print_and_close(serve(env=otlp.env | {"OTEL_SDK_DISABLED": "true"}))
    assert otlp.exported() == b""


@pytest.mark.parametrize(
    ("sampler", "ratio", "kept"),
    [
        ("always_on", "", ["", "sampled", "unsampled"]),
        ("always_off", "", []),
        ("traceidratio", "0", []),
        ("parentbased_always_off", "", ["sampled"]),
        ("parentbased_traceidratio", "1", ["", "sampled"]),
    ],
)
def test_samplers(serve, otlp, sampler, ratio, kept):
    host = serve(env=otlp.env | {"OTEL_TRACES_SAMPLER": sampler, "OTEL_TRACES_SAMPLER_ARG": ratio})
    callers = {"": {}, "sampled": IN_TRACE, "unsampled": {"traceparent": f"00-{TRACE}-{PARENT}-00"}}
    ids = {str(host.start_call("unruly_ping", {}, meta)): name for name, meta in callers.items()}
    host.close()
    assert sorted(ids[span["attributes"]["jsonrpc.request.id"]] for span in calls(otlp)) == kept


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_grpc(serve, otlp, compression):
    with grpc_collector(otlp) as address:
        variables = {
            f"{OTLP}_ENDPOINT": f"http://{address}",
            f"{OTLP}_PROTOCOL": "grpc",
            f"{OTLP}_COMPRESSION": compression,
            f"{OTLP}_HEADERS": "x-tenant=shop",
        }
        print_and_close(serve(env=variables))
    assert_has_every_signal(otlp)
    assert {headers["x-tenant"] for headers in otlp.headers} == {"shop"}


def test_grpc_over_mutual_tls(serve, otlp, tmp_path):
    pem = Certificates(tmp_path)
    identity = (pem.key.read_bytes(), pem.certificate.read_bytes())
    credentials = grpc.ssl_server_credentials([identity], pem.authority.read_bytes(), True)
    with grpc_collector(otlp, credentials) as address:
        variables = {f"{OTLP}_ENDPOINT": f"https://{address}", f"{OTLP}_PROTOCOL": "grpc"}
        print_and_close(serve(env=variables | mutual_tls(pem)))
    assert_has_every_signal(otlp)


def test_http_over_mutual_tls(serve, tmp_path):
    certificates = Certificates(tmp_path)
    tls = certificates.server()
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(certificates.authority)
    with receiving(tls) as secure:
        print_and_close(serve(env=secure.env | mutual_tls(certificates)))
    assert_has_every_signal(secure)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        (f"{OTLP}_TRACES_ENDPOINT", "not a url"),
        (f"{OTLP}_PROTOCOL", "http/xml"),
        (f"{OTLP}_TIMEOUT", "10s"),
        (f"{OTLP}_HEADERS", "hush-hush"),
        (f"{OTLP}_CERTIFICATE", "missing.pem"),
        ("OTEL_TRACES_SAMPLER", "sometimes"),
        ("OTEL_PROPAGATORS", "tracecontext,xray"),
        ("OTEL_METRICS_EXPORTER", "prometheus"),
        ("OTEL_LOGS_EXPORTER", "console,otlp"),
        (f"{OTLP}_LOGS_PROTOCOL", "http/json"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "-1"),
        ("OTEL_SDK_DISABLED", "perhaps"),
    ],
)
def test_a_bad_variable_is_ignored_with_one_warning(serve, otlp, variable, value):
    host = print_and_close(serve(env=otlp.env | {variable: value}), IN_TRACE)
    assert host.stderr.count(f"{variable} is ignored") == 1
    assert "hush" not in host.stderr
    assert_has_every_signal(otlp)
    assert calls(otlp)[0]["trace_id"] == TRACE


def test_a_bad_variable_gives_way_to_the_file(folder, serve, otlp):
    folder.settings(f'telemetry.endpoint = "{otlp.url}"')
    print_and_close(serve(env={f"{OTLP}_ENDPOINT": "not a url"}))
    assert_has_every_signal(otlp)


@pytest.mark.parametrize(
    ("key", "value"),
    [("protocol", "http/json"), ("propagators", "b3,xray"), ("metrics_exporter", "prometheus")],
)
def test_a_bad_setting_is_an_error_that_names_its_key(folder, key, value):
    folder.settings(f'telemetry.{key} = "{value}"')
    served = belljar("serve", folder)
    assert served.returncode == 1
    assert f"`{key}` under [telemetry] in {folder / 'belljar.toml'}" in served.stderr


def test_a_span_leaves_without_waiting_for_exit(serve, otlp):
    host = serve(env=otlp.env)
    host.call("unruly_ping")
    # Well short of the five seconds for which a stock batch processor would hold it.
    eventually(lambda: calls(otlp), seconds=3)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_flushes_everything(serve, otlp, stop):
    host = serve(env=otlp.env)
    host.call("unruly_print", {"text": "a line"})
    host.process.send_signal(stop)
    assert host.wait() == 0
    assert_has_every_signal(otlp)


def test_a_call_that_outlives_the_host_still_has_its_span(folder, serve, otlp, upstream):
    upstream.routes["/held"] = upstream.hold
    folder.write("unruly.toml", allow(upstream.url))
    host = serve(env=otlp.env)
    host.start_call("unruly_fetch", {"url": f"{upstream.url}/held"})
    eventually(lambda: upstream.requests)
    host.terminate()
    assert [span["attributes"]["error.type"] for span in calls(otlp)] == ["cancelled"]


def test_a_burst_loses_no_span(serve, otlp):
    host = serve(env=otlp.env)
    for _ in range(6):
        for id in [host.start_call("unruly_ping") for _ in range(500)]:
            host.result(id)
    host.close()
    assert len({span["span_id"] for span in calls(otlp)}) == 3000


def test_a_busy_collector_is_tried_again(serve, otlp):
    otlp.refusals = [503, 429]
    serve(env=otlp.env).call("unruly_ping")
    assert len(eventually(lambda: calls(otlp))) == 1


def test_a_date_in_retry_after_is_obeyed(serve, upstream):
    arrivals = []

    def export(_):
        arrivals.append(time.time())
        later = {"Retry-After": formatdate(arrivals[0] + 2, usegmt=True)}
        return Reply("", 429, later) if len(arrivals) == 1 else Reply("")

    upstream.routes["/traces"] = export
    serve(env={f"{OTLP}_TRACES_ENDPOINT": f"{upstream.url}/traces"}).call("unruly_ping")
    eventually(lambda: len(arrivals) > 1)
    assert arrivals[1] >= int(arrivals[0] + 2) - 0.1


@pytest.mark.parametrize("with_retry_info", [True, False])
def test_grpc_resource_exhausted_is_retried_only_when_asked(serve, otlp, with_retry_info):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    one_second = field(1, b"\x08\x01")
    status = field(3, field(1, b"type.googleapis.com/google.rpc.RetryInfo") + field(2, one_second))
    arrivals = []

    def screen(path, context):
        if path == "/v1/traces":
            arrivals.append(time.monotonic())
            if len(arrivals) == 1:
                if with_retry_info:
                    context.set_trailing_metadata([("grpc-status-details-bin", status)])
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "slow down")

    with grpc_collector(otlp, screen=screen) as address:
        host = serve(env={f"{OTLP}_ENDPOINT": f"http://{address}", f"{OTLP}_PROTOCOL": "grpc"})
        host.call("unruly_ping")
        if with_retry_info:
            eventually(lambda: calls(otlp))
            assert arrivals[1] - arrivals[0] >= 1
        else:
            host.says("traces are being dropped", "slow down")


def test_each_signal_warns_of_its_own_losses(serve, otlp):
    host = print_and_close(serve(env={f"{OTLP}_ENDPOINT": f"{otlp.url}/nowhere"}))
    for name in ["traces", "logs", "metrics"]:
        assert host.stderr.count(f"{name} are being dropped") == 1


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_a_stalled_collector_holds_up_neither_calls_nor_exit(serve, protocol):
    with socket.create_server(("127.0.0.1", 0)) as stalled:
        variables = {
            f"{OTLP}_ENDPOINT": f"http://127.0.0.1:{stalled.getsockname()[1]}",
            f"{OTLP}_PROTOCOL": protocol,
            f"{OTLP}_TIMEOUT": "3600000",
            "OTEL_BSP_MAX_QUEUE_SIZE": "100",
        }
        host = serve(env=variables)
        assert {text(host.call("unruly_ping")) for _ in range(2000)} == {"pong"}
        assert host.close() == 0
    assert host.stderr.count("traces are being dropped:") == 1


def test_what_a_collector_refuses_is_counted(serve, otlp):
    variables = {f"{OTLP}_TRACES_ENDPOINT": f"{otlp.url}/nowhere"}
    host = serve(env=otlp.env | variables)
    host.call("unruly_ping")
    host.says("dropped", "404")
    host.close()
    assert counter(otlp, "belljar.telemetry.dropped", {"belljar.reason": "export_failed"}) == 1
