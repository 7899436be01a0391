"""What the console's server refuses, and how much it keeps."""

import json
import random

import pytest
from console_process import PROTOBUF, Console, made
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support import Folder, belljar, eventually


@pytest.fixture
def echoing(console: Console, folder: Folder) -> Console:
    folder.add("echo")
    eventually(lambda: any(each["tools"] for each in console.api("state")["components"]))
    return console


def test_the_page_and_its_data_need_the_token(echoing: Console, folder: Folder):
    with Console(folder) as other:
        stale = other.token
    calls = {"/api/tools/echo": '{"text": "hi"}', "/api/approvals/00/approve": ""}
    for path in ["/", "/api/state", "/api/traces", "/api/traces/00", "/api/approvals", *calls]:
        for headers in [{}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {stale}"}]:
            refusal = echoing.request(path, headers, calls.get(path))
            assert (refusal.status, "Open the URL" in refusal.text) == (401, True)
        assert echoing.request(f"{path}?token={stale}", body=calls.get(path)).status == 401
    assert not any(trace["name"] == "tools/call echo" for trace in echoing.api("traces")["traces"])
    assert echoing.request("/api/tools/echo", echoing.bearer, '{"text": "hi"}').status == 200


def test_other_hosts_and_origins_are_refused_even_with_the_token(console: Console):
    foreign = [
        {"Host": f"localhost.example.test:{console.port}"},
        {"Origin": "https://example.test"},
        {"Origin": f"http://127.0.0.1:{console.port + 1}"},
        {"Origin": "null"},
    ]
    local = f"localhost:{console.port}"
    for path, body in {"/": None, "/api/state": None, "/v1/traces": b""}.items():
        allowed = console.bearer | PROTOBUF | {"Host": local, "Origin": f"http://{local}"}
        assert console.request(path, allowed, body).status == 200
        for headers in foreign:
            assert console.request(path, console.bearer | PROTOBUF | headers, body).status == 403


def test_the_page_comes_with_a_strict_policy(console: Console):
    assert console.url.startswith("http://127.0.0.1:")
    headers = console.request(f"/?token={console.token}").headers
    policy = headers["Content-Security-Policy"]
    for rule in ["default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'"]:
        assert rule in policy
    assert "unsafe" not in policy
    assert headers["Referrer-Policy"] == "no-referrer"


def test_bad_requests_get_a_reason(echoing: Console):
    unknown = echoing.request("/api/tools/ecco", echoing.bearer, "{}")
    assert (unknown.status, "ecco" in unknown.text) == (400, True)
    assert echoing.request("/api/tools/echo", echoing.bearer, "{").status == 400
    assert echoing.request("/api/tools/echo", echoing.bearer, "[]").status == 422
    assert echoing.api("traces/not-hex") is None
    assert "http/protobuf" in echoing.request("/v1/traces", body="{}").text
    assert echoing.request("/v1/traces", PROTOBUF, b"\xff\xff").status == 400


def test_a_flood_from_others_evicts_only_their_own_and_is_never_a_call(folder: Folder):
    folder.settings('[history]\nsize = "4MiB"')
    folder.add("echo")
    folder.call("echo", {"text": "hi"})
    noise = random.Random(1)
    with Console(folder) as console:
        ids = []
        for trace in range(1, 41):
            posing = {"mcp.method.name": "tools/call", "gen_ai.tool.name": "echo"}
            posing["padding"] = noise.randbytes(50_000).hex()
            ids.append(console.send(trace, made(1, "tools/call echo", attributes=posing)))
        *theirs, ours = [trace["id"] for trace in console.api("traces")["traces"]]
        assert 1 < len(theirs) < 10 and theirs == ids[::-1][: len(theirs)]
        assert console.api(f"traces/{ids[0]}") is None
        assert len(console.api("tools/echo")["calls"]) == 1
    calls = json.loads(belljar("calls", "--dir", folder.path, "--json").stdout)
    assert [call["trace_id"] for call in calls] == [ours]


def test_with_history_off_it_shows_its_own_calls_until_it_stops(folder: Folder):
    folder.settings("[history]\nenabled = false")
    folder.add("echo")
    for _ in range(2):
        with Console(folder) as console:
            assert console.request("/api/tools/echo", console.bearer, '{"text": ""}').status == 200
            console.send(1, made(1, "theirs"))
            names = [trace["name"] for trace in console.api("traces")["traces"]]
            assert names == ["theirs", "tools/call echo"]


def test_a_huge_trace_is_counted_whole_and_drawn_in_part(console: Console):
    sender = console.sender("flood")
    tracer = sender.get_tracer("test")
    with tracer.start_as_current_span("root") as root:
        for _ in range(2500):
            tracer.start_span("child").end()
    sender.shutdown()
    trace = console.api(f"traces/{root.get_span_context().trace_id:032x}")
    assert (trace["summary"]["spans"], len(trace["spans"])) == (2501, 2000)


def test_records_that_arrive_twice_show_once(console: Console):
    ids = {"trace_id": bytes(range(16)), "span_id": bytes(range(8))}
    traces, logs = ExportTraceServiceRequest(), ExportLogsServiceRequest()
    traces.resource_spans.add().scope_spans.add().spans.add(name="once", **ids)
    line = {"time_unix_nano": 1, "body": {"string_value": "printed twice"}} | ids
    logs.resource_logs.add().scope_logs.add(log_records=[line, line])
    for signal, export in [("traces", traces), ("logs", logs)] * 2:
        assert console.request(f"/v1/{signal}", PROTOBUF, export.SerializeToString()).status == 200
    [summary] = console.api("traces")["traces"]
    [span] = console.api(f"traces/{summary['id']}")["spans"]
    assert (summary["spans"], len(span["logs"])) == (1, 2)


def test_a_taken_port_names_the_remedy(console: Console, folder: Folder):
    second = belljar("console", folder.path, "--port", str(console.port))
    assert (second.returncode != 0, second.stdout) == (True, "")
    assert "--port" in second.stderr


def test_the_operators_calls_are_no_loop(folder: Folder) -> None:
    folder.add("echo")
    folder.settings("[loops]\nrefuse_after = 3")
    with Console(folder) as console:
        for _ in range(6):
            assert console.request("/api/tools/echo", console.bearer, '{"text": "a"}').status == 200
    calls = json.loads(belljar("calls", "--dir", folder.path, "--json").stdout)
    assert [(call["outcome"], call["mark"]) for call in calls] == [("ok", None)] * 6
