"""Finding a call or a run among many, and reading its trace rightly."""

import json
import re
from datetime import datetime, timedelta

from console_process import Console, made
from console_steps import choose, field, go, polled, rows, span
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from playwright.sync_api import Locator, Page, expect
from support import AGENT, LEGACY, Folder, Upstream, run
from support.replay import recorded_posts

FAILED = {"code": "STATUS_CODE_ERROR"}
RUN = {"gen_ai.operation.name": "invoke_agent"}


def usage(tokens: int) -> dict[str, int]:
    return {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": tokens // 10}


def figure(where: Page | Locator, name: str) -> Locator:
    return where.locator(f".figures dt:text-is('{name}') + dd")


def show(page: Page, console: Console, trace: str) -> None:
    page.goto(f"{console.url}#/traces/{trace}")
    expect(page.locator(".detail code").first).to_have_text(trace)


def test_another_host_s_calls_and_denials_appear_and_outlive_the_console(
    page: Page, console: Console, folder: Folder, serve, upstream: Upstream
):
    folder.add("unruly")
    host = serve(era=LEGACY)
    host.call("unruly_fetch", {"url": f"{upstream.url}/admin?key=1"})
    go(page, "Traces")
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text(f"GET {upstream.url}/admin (denied)")
    field(page, "Handshakes").check()
    expect(rows(page).locator("strong")).to_have_text(["tools/call unruly_fetch", "initialize"])
    go(page, "Denials")
    expect(page.locator("article")).to_contain_text(f"GET {upstream.url}/admin")
    host.close()
    console.terminate()
    with Console(folder) as again:
        assert len(again.api("traces")["traces"]) == len(again.api("state")["denials"]) == 1


def test_each_filter_narrows_the_list_and_is_in_the_address(page: Page, console: Console):
    def send(trace: int, name: str, tool: str, ago: float = 0, **more) -> None:
        attributes = {"gen_ai.tool.name": tool} | more.pop("attributes", {})
        console.send(trace << 100, made(trace, name, ago=ago, attributes=attributes, **more))

    send(0xAAAAAA, "old", "pager", ago=3 * 3600)
    send(0xBBBBBB, "by bob", "deploy", attributes={"enduser.id": "bob"})
    send(0xCCCCCC, "late", "deploy", attributes={"error.type": "timeout"}, status=FAILED)
    send(0xDDDDDD, "circling", "pager", attributes={"agent.tool.cycle": True})
    go(page, "Traces")
    names = rows(page).locator("strong")
    for label, value, expected in [
        ("Tool", "deploy", ["late", "by bob"]),
        ("Caller", "bob", ["by bob"]),
        ("Outcome", "timeout", ["late"]),
        ("Outcome", "failed", ["late"]),
        ("Mark", "cycle", ["circling"]),
        ("Time", "1h", ["circling", "late", "by bob"]),
    ]:
        field(page, label).select_option(value)
        expect(names).to_have_text(expected)
        page.reload()
        expect(names).to_have_text(expected)
        expect(field(page, label)).to_have_value(value)
        field(page, label).select_option("")
        expect(names).to_have_count(4)
    field(page, "Before").fill(f"{datetime.now() - timedelta(hours=1):%Y-%m-%dT%H:%M}")
    expect(names).to_have_text(["old"])
    field(page, "Before").fill("")
    field(page, "Call or trace id").press_sequentially("0cccc")
    expect(names).to_have_text(["late"])
    expect(page.get_by_role("heading", level=1)).to_have_text("late")
    field(page, "Call or trace id").fill("nonsense")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_all_of_history_can_be_paged_through(page: Page, console: Console):
    for trace in range(1, 121):
        console.send(trace, made(1, f"trace {trace}"), made(2, "child", 1))
    go(page, "Traces")
    for count in [50, 100]:
        expect(rows(page)).to_have_count(count)
        page.get_by_role("button", name="Show older").click()
    expect(rows(page).locator("strong")).to_have_text([f"trace {n}" for n in range(120, 0, -1)])
    expect(page.get_by_role("button", name="Show older")).to_be_hidden()


def test_a_tool_shows_its_recent_calls_errors_and_p95(page: Page, folder: Folder, serve):
    folder.add("unruly")
    host = serve()
    for milliseconds in [0, 0, "not a number", 300]:
        host.call("unruly_sleep", {"milliseconds": milliseconds})
    choose(page, "unruly_sleep")
    recent = field(page, "Recent calls")
    expect(figure(recent, "Calls")).to_have_text("4")
    expect(figure(recent, "Errors")).to_have_text("1")
    expect(figure(recent, "p95")).to_have_text(re.compile(r"^([3-9]\d\d\.\d ms|[\d.]+ s)$"))
    expect(recent.locator(".chart a")).to_have_class(["good", "good", "bad", "good"])
    recent.get_by_role("link", name="See all").click()
    expect(rows(page)).to_have_count(4)


def test_a_run_s_row_has_its_figures_and_feedback_changes_none(
    page: Page, console: Console, folder: Folder
):
    for tool in ["get_service_status", "query_metrics", "search_runbooks"]:
        folder.add(tool)
    exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": console.endpoint}
    asked = run(AGENT, "ask", "Why is checkout slow?", "--tools", folder, "--json", env=exporting)
    report = json.loads(asked.stdout)
    go(page, "Traces")
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text(
        re.compile(rf"{report['steps']} steps · [\d,]+ tokens · pre")
    )
    expect(rows(page)).to_contain_text(report["termination_reason"])
    took = figure(page, "Duration").inner_text()
    assert run(AGENT, "feedback", report["trace_id"], "--score", "1", env=exporting).returncode == 0
    expect(span(page, "feedback")).to_be_visible()
    expect(figure(page, "Duration")).to_have_text(took)


def test_totals_are_right_whatever_lies_above_or_inside_a_run(page: Page, console: Console):
    whole = RUN | usage(3000) | {"agent.cost.usd": 0.03, "agent.steps": 2}
    trace = console.send(
        1,
        made(1, "POST /ask"),
        made(2, "run", 1, attributes=whole),
        made(3, "plain", 2),
        made(4, "chat", 3, attributes=usage(1000)),
        made(5, "sub-agent", 2, attributes=RUN | usage(2000) | {"agent.cost.usd": 0.02}),
        made(6, "plain", 5),
        made(7, "chat", 6, attributes=usage(2000)),
    )
    show(page, console, trace)
    for name, value in {"Tokens": "3,000 in, 300 out", "Cost": "$0.0300", "Steps": "2"}.items():
        expect(figure(page, name)).to_have_text(value)


def test_a_trace_without_its_root_is_running_or_partial(page: Page, console: Console):
    title, badges = page.get_by_role("heading", level=1), page.locator(".heading .badge")
    show(page, console, console.send(1, made(2, "chat", 1, ago=3600)))
    expect(title).to_have_text("Part of a trace")
    expect(badges).to_have_text(["partial"])
    show(page, console, console.send(2, made(2, "chat", 1)))
    expect(title).to_have_text("A trace in progress")
    expect(badges).to_have_text(["running"])
    console.send(2, made(1, "run", ago=600, seconds=601))
    expect(title).to_have_text("run")
    expect(badges).to_have_count(0)


def test_logs_show_in_time_order_whatever_they_lack(page: Page, console: Console):
    trace = console.send(1, made(1, "root"))
    in_trace = {"trace_id": bytes.fromhex(trace)}
    in_span = in_trace | {"span_id": (1).to_bytes(8)}
    for text, observed, ids in [
        ("third", 3, in_span),
        ("first", 1, in_span),
        ("second", 2, in_span),
        ("timeless", 0, in_span),
        ("timeless", 0, in_span),
        ("spanless", 1, in_trace),
        ("traceless", 1, {}),
    ]:
        request = ExportLogsServiceRequest()
        record = {"observed_time_unix_nano": observed, "body": {"string_value": text}} | ids
        request.resource_logs.add().scope_logs.add(log_records=[record])
        console.export("logs", request)
    show(page, console, trace)
    span(page, "root").locator("summary").click()
    lines = ["first", "second", "third", "timeless", "timeless"]
    expect(span(page, "root").locator("li > :last-child")).to_have_text(lines)
    expect(field(page, "Other logs")).to_contain_text("spanless")
    page.reload()
    rows(page).filter(has_text="Logs outside any trace").click()
    expect(field(page, "Other logs")).to_contain_text("traceless")


def test_the_cause_is_on_the_row_and_each_mark_has_its_name(page: Page, folder: Folder, serve):
    folder.add("unruly")
    host = serve()
    in_a_trace = {"traceparent": f"00-{1:032x}-{1:016x}-01"}
    for tool in ["ping", "count"] * 3:
        host.call(f"unruly_{tool}", meta=in_a_trace)
    host.call("unruly_complain", {"message": "late"})
    host.close()
    go(page, "Traces")
    expect(rows(page).first).to_contain_text("upstream-timeout (tool_error)")
    expect(span(page, "tools/call unruly_complain")).to_contain_text("upstream-timeout")
    expect(rows(page).last).to_contain_text("cycle")
    polled(page)
    expect(rows(page).last).not_to_contain_text("repeat")


def test_a_recorded_call_opens_to_its_exchanges_and_replays(
    page: Page, folder: Folder, upstream: Upstream
):
    folder.add("fickle", recorded_posts(upstream))
    folder.call("fickle_roll", {"url": f"{upstream.url}/roll"})
    go(page, "Traces")
    field(page, "Mark").select_option("recorded")
    recording = page.locator(".recording")
    expect(recording).to_contain_text(re.compile(r"> POST http.*< answer 0", re.DOTALL))
    recording.get_by_role("button", name="Replay").click()
    expect(recording.locator(".badge")).to_have_text("did the same")
    assert len(upstream.requests) == 1
