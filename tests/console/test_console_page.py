"""The console as its user sees it."""

import json
import re
import shlex

from console_process import Console
from console_steps import call, choose, field, go, object_of, span
from opentelemetry.trace import StatusCode
from playwright.sync_api import Locator, Page, expect
from support import AGENT, Folder, Upstream, belljar, eventually, run, wat

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"


def test_a_dropped_file_appears_is_called_and_leaves_a_trace(page: Page, folder: Folder):
    expect(page.get_by_text("No tools yet")).to_be_visible()
    folder.add("traced")
    expect(call(page, "traced_nested")).to_contain_text("trace_id")
    expect(field(page, "Grants")).to_contain_text("None")

    page.get_by_role("link", name="Open trace").click()
    names = ["tools/call traced_nested", "outer", "inner", "sibling"]
    expect(page.locator(".span .name")).to_have_text(names)
    span(page, "inner").locator("summary").click()
    for shown in ["cache.miss attempt=1", "inside inner rows=3", "service.name"]:
        expect(span(page, "inner")).to_contain_text(shown)
    span(page, "outer").locator("summary").click()
    expect(span(page, "outer").locator("dt:text-is('integer') + dd")).to_have_text("42")

    page.go_back()
    expect(field(page, "Result")).to_contain_text("trace_id")
    (folder / "traced.wasm").unlink()
    expect(page.get_by_text("No tools yet")).to_be_visible()


def test_a_denial_shows_a_command_that_works(page: Page, folder: Folder, upstream: Upstream):
    folder.add("unruly")
    expect(call(page, "unruly_fetch", url=f"{upstream.url}/a")).to_contain_text("http denied")
    assert upstream.requests == []
    page.get_by_role("link", name="Open trace").click()
    expect(span(page, "tools/call unruly_fetch")).to_contain_text("denied")

    go(page, "Denials")
    denial = page.locator(".denials article")
    expect(denial).to_contain_text("belljar grant unruly")
    denial.get_by_role("button", name="Copy").click()
    expect(denial.get_by_role("button")).to_have_text("Copied")
    _, *arguments = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert belljar(*arguments).returncode == 0

    go(page, "Tools")
    choose(page, "unruly_fetch")
    expect(field(page, "Grants")).to_contain_text(upstream.url)
    expect(field(page, "url")).to_have_value(f"{upstream.url}/a")
    field(page, "url").press("Enter")
    expect(field(page, "Result")).to_contain_text('"status": 200')


def test_a_denial_that_nothing_grants_offers_no_lines(
    page: Page, folder: Folder, upstream: Upstream
):
    folder.add("unruly")
    choose(page, "unruly_socket")
    field(page, "action").select_option("connect")
    result = call(page, "unruly_socket", address=f"127.0.0.1:{upstream.port}")
    expect(result.get_by_role("article")).to_contain_text("Nothing grants this")
    expect(result.get_by_role("button", name="Copy")).to_have_count(0)


def test_a_load_error_shows_until_it_is_mended(page: Page, folder: Folder):
    folder.add("echo", "[limitz]")
    expect(page.get_by_role("navigation")).to_contain_text("1 failed")
    expect(page.locator(".detail")).to_contain_text("limitz")
    folder.write("echo.toml", "")
    expect(page.get_by_role("button", name="Call")).to_be_visible()
    expect(page.get_by_role("navigation")).not_to_contain_text("failed")


def test_markup_from_a_tool_stays_text(page: Page, folder: Folder):
    description = json.dumps(MARKUP + "\u202e\u3164\U000e0100", ensure_ascii=False)
    folder.add("unruly", f"[tools.print]\ndescription = {description}")
    schema = object_of({"pick": {"enum": [MARKUP], "description": MARKUP}})
    folder.write("odd.wasm", wat.self_described({"odd": schema}))

    def shows_as_text(where: Locator) -> None:
        expect(where).to_contain_text(MARKUP)
        assert page.locator("main img, main b").count() == 0
        assert page.title() == "Belljar console"

    choose(page, "odd")
    shows_as_text(page.locator("form"))
    shows_as_text(call(page, "unruly_fail", message=MARKUP))
    call(page, "unruly_print", text=MARKUP)
    expect(page.locator(".description")).to_have_text(MARKUP + r"\u{202e}\u{3164}\u{e0100}")
    shows_as_text(page.locator(".description"))
    page.get_by_role("link", name="Open trace").click()
    page.locator(".span summary").click()
    shows_as_text(page.locator(".particulars"))


def test_an_image_is_drawn(page: Page, folder: Folder):
    folder.add("traced")
    expect(call(page, "traced_image").get_by_role("img")).to_have_js_property("naturalWidth", 64)


def test_the_form_sends_what_was_filled_in_exactly(page: Page, folder: Folder):
    properties = {
        "id": {"type": "integer"},
        "ratio": {"type": ["number", "null"]},
        "unit": {"type": "string", "enum": ["metric", "imperial"]},
        "loud": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "place": {"anyOf": [object_of({"city": {"type": "string"}}, "city"), {"type": "null"}]},
        "anything": True,
        "untouched": {"type": "string"},
    }
    folder.write("form.wasm", wat.self_described({"form": object_of(properties, "id")}))
    choose(page, "form")
    for name, mistake in {"id": "1.5", "anything": "{"}.items():
        field(page, name).fill(mistake)
        assert not field(page, name).evaluate("input => input.validity.valid")
    for name, value in {"id": str(2**64 - 1), "ratio": "-1e-3", "anything": "[null]"}.items():
        field(page, name).fill(value)
    field(page, "unit").select_option("imperial")
    field(page, "loud").select_option("false")
    for group, typed in [("tags", "dropped"), ("tags", 'a "b"'), ("place", "Oslo")]:
        field(page, f"Add to {group}").click()
        page.keyboard.type(typed)
    field(page, "Remove from tags").first.click()

    def submit() -> dict:
        # The page also polls the call's address, with GET.
        with page.expect_request(lambda it: it.method == "POST") as request:
            page.get_by_role("button", name="Call").click()
        expect(page.get_by_role("link", name="Open trace")).to_be_visible()
        return request.value.post_data_json

    filled = {"id": 2**64 - 1, "ratio": -0.001, "unit": "imperial", "loud": False}
    filled |= {"tags": ['a "b"'], "place": {"city": "Oslo"}, "anything": [None]}
    assert submit() == filled
    expect(field(page, "Result")).to_contain_text("returned nothing")

    field(page, "Edit as JSON").check()
    assert json.loads(field(page, "Arguments as JSON").input_value()) == filled
    field(page, "Arguments as JSON").fill('{"id": "one"}')
    assert submit() == {"id": "one"}
    expect(field(page, "Result").locator(".badge")).to_have_text("error")


def test_the_keyboard_alone_calls_a_tool_and_opens_a_span(page: Page, folder: Folder):
    folder.add("traced")
    rows = page.locator("aside a")
    expect(rows.nth(1)).to_contain_text("traced_bridged")

    def tab_to(target: Locator) -> None:
        for _ in range(8):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab does not reach {target}")

    tab_to(rows.first)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".detail")).to_be_focused()
    tab_to(field(page, "text"))
    page.keyboard.type("four\n")
    expect(field(page, "Result")).to_contain_text('"result": 4')
    tab_to(page.get_by_role("link", name="Open trace"))
    page.keyboard.press("Enter")
    expect(page.locator(".traces .detail")).to_be_focused()
    tab_to(page.locator(".span summary").first)
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    expect(span(page, "measure")).to_contain_text("measured")


def test_a_phone_sized_window_shows_one_pane_without_sideways_scrolling(page: Page, folder: Folder):
    page.set_viewport_size({"width": 360, "height": 700})
    folder.add("traced")
    overflows = "all => all.some(each => each.scrollWidth > each.clientWidth)"
    call(page, "traced_nested")
    expect(page.locator("aside")).to_be_hidden()
    assert not page.locator("html, .detail").evaluate_all(overflows)
    page.get_by_role("link", name="Open trace").click()
    span(page, "outer").locator("summary").click()
    assert not page.locator("html, .detail").evaluate_all(overflows)
    page.get_by_role("link", name="All traces").click()
    expect(page.locator("aside")).to_be_visible()


def test_another_sender_s_trace_shows_tokens_repeats_and_errors(page: Page, console: Console):
    go(page, "Traces")
    expect(page.locator(".snippet")).to_contain_text(console.endpoint)
    sender = console.sender(MARKUP)
    start = sender.get_tracer("test").start_as_current_span

    def usage(tokens: int) -> dict[str, int]:
        return {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": tokens // 10}

    with start("run", attributes=usage(3000) | {"agent.cost.usd": 0.018}):
        with start("first turn", attributes=usage(1000)), start(MARKUP):
            pass
        with start("second turn", attributes=usage(2000)):
            pass
        marked = {"agent.tool.repeat": True, "error.type": "timeout"}
        with start("client", attributes=marked) as client, start("server", attributes=marked) as it:
            client.set_status(StatusCode.ERROR)
            it.set_status(StatusCode.ERROR)
    sender.shutdown()

    expect(page.locator(".figures")).to_contain_text(re.compile(r"3,000 in, 300 out.*\$0\.0180"))
    expect(page.locator(".heading .badge")).to_have_text(["1 error", "repeat"])
    expect(span(page, "first turn")).to_contain_text("1,000 in, 100 out")
    expect(span(page, "client").locator(".badge")).to_have_text(["timeout", "repeat"])
    expect(span(page, MARKUP).locator(".service")).to_have_text(MARKUP)


def test_the_agent_and_its_own_host_are_seen(page: Page, console: Console, folder: Folder):
    for tool in ["get_service_status", "query_metrics", "search_runbooks"]:
        folder.add(tool)
    exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": console.endpoint}
    asked = run(AGENT, "ask", "Why is checkout slow?", "--tools", folder, "--json", env=exporting)
    page.goto(f"{console.url}#/traces/{json.loads(asked.stdout)['trace_id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text("invoke_agent sre-copilot")
    expect(page.locator(".figures")).to_contain_text("Tokens")
    expect(page.locator(".service", has_text="query_metrics").first).to_be_visible()


def test_the_page_says_when_the_console_has_stopped(page: Page, console: Console):
    expect(page.get_by_text("No tools yet")).to_be_visible()
    assert console.terminate() == 0
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_leaving_the_page_cancels_a_running_call(page: Page, folder: Folder, upstream: Upstream):
    upstream.routes["/slow"] = upstream.hold
    folder.add("unruly", f'[limits]\ntimeout = "10m"\n[[http]]\nallow = "{upstream.url}/"')
    choose(page, "unruly_fetch")
    field(page, "url").fill(f"{upstream.url}/slow")
    field(page, "url").press("Enter")
    eventually(lambda: upstream.requests)
    page.reload()
    go(page, "Traces")
    expect(span(page, "tools/call unruly_fetch")).to_contain_text("cancelled")
