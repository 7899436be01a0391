"""The page keeps the reader's place, and says why when it cannot."""

import json
import re
import shutil

from console_process import Console, made
from console_steps import call, choose, field, go, object_of, polled, rows, span
from playwright.sync_api import Page, expect
from support import Folder, Upstream, eventually, wat

PROPERTIES = {
    "id": {"type": "integer"},
    "note": {"type": "string"},
    "tags": {"type": "array", "items": {"type": "string"}},
    "unit": {"type": "string", "enum": ["metric", "imperial"], "default": "imperial"},
    "ratio": {"anyOf": [{"type": "number"}, {"type": "string", "enum": ["NaN", "Infinity"]}]},
}


def add_form(folder: Folder, **more: dict) -> None:
    folder.write("form.wasm", wat.self_described({"form": object_of(PROPERTIES | more, "unit")}))


def sent(page: Page) -> dict:
    with page.expect_request(lambda request: request.method == "POST") as request:
        page.get_by_role("button", name="Call", exact=True).click()
    expect(page.get_by_role("link", name="Open trace")).to_be_visible()
    return request.value.post_data_json


def test_the_address_names_the_trace_and_its_open_spans(page: Page, console: Console):
    trace = console.send(1, made(1, "root"), made(2, "child", 1))
    go(page, "Traces")
    span(page, "child").locator("summary").click()
    expect(page).to_have_url(re.compile(f"{trace}.spans=0+2$"))
    link = page.url
    console.send(2, made(1, "newer"))

    def is_as_it_was() -> None:
        expect(page.get_by_role("heading", level=1)).to_have_text("root")
        expect(page.locator(".span[open] .name")).to_have_text(["child"])

    page.reload()
    is_as_it_was()
    rows(page).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("newer")
    page.go_back()
    is_as_it_was()
    page.goto("about:blank")
    page.goto(link)
    is_as_it_was()


def test_a_form_keeps_its_arguments_and_result_over_a_reload(page: Page, folder: Folder):
    folder.add("echo")
    call(page, "echo", text="kept")
    page.reload()
    expect(field(page, "text")).to_have_value("kept")
    expect(field(page, "Result")).to_contain_text("kept")


def test_arriving_traces_and_spans_move_nothing_until_asked_for(page: Page, console: Console):
    console.send(1, made(1, "root"))
    go(page, "Traces")
    span(page, "root").locator("summary").click()
    place = rows(page).first.bounding_box()
    console.send(2, made(1, "newer"))
    console.send(1, made(2, "late child", 1))
    newer = page.get_by_role("button", name="Show newer")
    expect(newer).to_be_visible()
    polled(page)
    expect(rows(page).locator("strong")).to_have_text(["root"])
    assert rows(page).first.bounding_box() == place
    expect(page.locator(".span .name")).to_have_text(["root"])

    page.get_by_role("button", name="Show what has arrived").click()
    expect(page.locator(".span .name")).to_have_text(["root", "late child"])
    newer.click()
    expect(rows(page)).to_have_count(2)
    expect(page.locator(".span[open] .name")).to_have_text(["root"])


def test_arriving_components_move_neither_the_list_nor_the_form(page: Page, folder: Folder):
    add_form(folder)
    field(page, "note").fill("half typed")
    place = rows(page).first.bounding_box()
    folder.add("echo")
    folder.add("echo", "[limitz]", stem="broken")
    expect(rows(page)).to_have_count(3)
    expect(page.get_by_role("heading", level=1)).to_have_text("form")
    expect(field(page, "note")).to_be_focused()
    assert rows(page).filter(has_text="form").first.bounding_box() == place
    add_form(folder, extra={"type": "string"})
    expect(field(page, "extra")).to_be_visible()
    expect(field(page, "note")).to_have_value("half typed")


def test_whatever_breaks_is_explained_where_the_reader_is(page: Page, folder: Folder):
    folder.add("echo")
    folder.add("unruly")
    choose(page, "unruly_ping")
    folder.write("unruly.toml", "[limitz]")
    expect(page.locator(".detail")).to_contain_text("limitz")
    folder.write("unruly.toml", "")
    expect(page.get_by_role("heading", level=1)).to_have_text("unruly_ping")

    alert = page.get_by_role("alert")
    folder.settings("[historyy]")
    expect(alert).to_contain_text(re.compile("belljar.toml.*historyy", re.DOTALL))
    folder.settings("")
    expect(alert).to_be_empty()
    shutil.rmtree(folder.path)
    expect(alert).to_contain_text(f"Cannot read {folder}")


def test_fields_and_json_agree_both_ways(page: Page, folder: Folder):
    add_form(folder)
    as_json, text = field(page, "Edit as JSON"), field(page, "Arguments as JSON")
    typed = {"id": 2**64 - 1, "tags": ["a", "b"], "unit": "metric", "ratio": "NaN"}
    as_json.check()
    text.fill(json.dumps(typed))
    as_json.uncheck()
    expect(field(page, "id")).to_have_value(str(2**64 - 1))
    field(page, "note").fill("added")
    assert sent(page) == typed | {"note": "added"}
    as_json.check()
    assert json.loads(text.input_value()) == typed | {"note": "added"}

    for unfit in ['{"unknown": 1}', '{"id": "one"}', '{"id": 1, "note": null}', "{"]:
        text.fill(unfit)
        as_json.click()
        expect(as_json).to_be_checked()
        expect(text).to_have_value(unfit)
        expect(page.get_by_text("The fields cannot hold this JSON")).to_be_visible()


def test_a_default_is_chosen_and_a_float_is_a_number_field(page: Page, folder: Folder):
    add_form(folder)
    expect(page.locator(".field", has=field(page, "ratio"))).to_contain_text("number")
    field(page, "ratio").fill("half")
    assert not field(page, "ratio").evaluate("input => input.validity.valid")
    field(page, "ratio").fill("0.5")
    assert sent(page) == {"unit": "imperial", "ratio": 0.5}


def test_a_denial_has_a_count_and_a_time_and_clears_once_granted(
    page: Page, folder: Folder, upstream: Upstream
):
    folder.add("unruly")
    for path in ["a", "a", "b"]:
        folder.call("unruly_fetch", {"url": f"{upstream.url}/{path}"})
    go(page, "Denials")
    cards, badge = page.locator("article"), page.get_by_role("navigation").locator(".badge")
    expect(cards.filter(has_text="/a")).to_contain_text(re.compile(r"2 times, last at \d+:\d\d"))
    expect(badge).to_have_text("2")
    folder.write("unruly.toml", f'[[http]]\nallow = "{upstream.url}/a"')
    expect(badge).to_have_text("1")
    expect(cards).to_contain_text([f"{upstream.url}/b"])


def test_a_slow_call_can_be_cancelled(page: Page, folder: Folder, upstream: Upstream):
    upstream.routes["/slow"] = upstream.hold
    folder.add("unruly", f'[limits]\ntimeout = "10m"\n[[http]]\nallow = "{upstream.url}/"')
    choose(page, "unruly_fetch")
    field(page, "url").fill(f"{upstream.url}/slow")
    field(page, "url").press("Enter")
    eventually(lambda: upstream.requests)
    page.get_by_role("button", name="Cancel").click()
    expect(field(page, "Result")).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Call", exact=True)).to_be_focused()
    go(page, "Traces")
    expect(rows(page)).to_contain_text("cancelled")


def test_bad_arguments_and_addresses_get_plain_words(page: Page, console: Console, folder: Folder):
    folder.add("echo")
    field(page, "Edit as JSON").check()
    text = field(page, "Arguments as JSON")
    for typed, said in [("'[1]'", "must be a JSON object"), ("`[${' '.repeat(5e6)}]`", "4 MiB")]:
        # Hidden, since laying out megabytes of text is slow.
        text.evaluate(f"box => {{ box.hidden = true; box.value = {typed} }}")
        page.get_by_role("button", name="Call", exact=True).click()
        expect(field(page, "Result")).to_contain_text(said)
    page.goto(f"{console.url}#/tools/100%")
    expect(page.get_by_role("heading", level=1)).to_have_text("100% is not being served")
    page.get_by_role("link", name="See the tools").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("echo")
    page.goto(f"{console.url}#/traces/100%")
    page.get_by_role("link", name="See all traces").click()
    expect(page.get_by_text("No traces yet")).to_be_visible()


def test_a_list_is_one_tab_stop_and_focus_is_never_dropped(
    page: Page, console: Console, folder: Folder
):
    folder.add("unruly")
    choose(page, "unruly_ping")
    console.send(1, made(1, "root"), *[made(id, "child", 1) for id in range(2, 100)])
    rows(page).first.focus()
    page.keyboard.press("ArrowDown")
    folder.add("echo")
    expect(rows(page).last).to_contain_text("echo")
    expect(rows(page).nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator(".detail :focus")).to_have_count(1)

    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="All tools").press("Enter")
    expect(rows(page).filter(has_text="unruly_ping")).to_be_focused()
    go(page, "Traces")
    rows(page).filter(has_text="root").press("Enter")
    expect(page.locator(".traces .detail")).to_be_focused()
    expect(page.locator(".span summary")).to_have_count(99)
    expect(page.locator(".span summary:not([tabindex='-1'])")).to_have_count(1)
