"""Deciding held writes on the page."""

from console_steps import choose, field, go
from playwright.sync_api import Page, expect
from support import Folder, Upstream, error_type

MARKUP = "<b>bold</b>"


def test_another_host_s_writes_are_approved_and_declined(
    page: Page, folder: Folder, serve, upstream: Upstream
):
    rule = f'[[http]]\nallow = "{upstream.url}/"\nmethods = ["POST"]'
    folder.add("unruly", f"{rule}\n[tools.fetch]\napprove = true")
    host, cards = serve(), page.locator("article")
    go(page, "Approvals")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    calls = []
    for path in ["yes", "no", "abandoned"]:
        arguments = {"url": f"{upstream.url}/{path}", "method": "POST"}
        calls.append(host.start_call("unruly_fetch", arguments))
        expect(cards.last).to_contain_text(f"{upstream.url}/{path}")
    expect(page.get_by_role("navigation").locator(".badge")).to_have_text("3")
    assert upstream.requests == []

    decline = cards.nth(1).get_by_role("button", name="Decline")
    place = decline.bounding_box()
    cards.first.get_by_role("button", name="Approve").click()
    expect(cards.first.get_by_role("status")).to_contain_text("approved")
    assert error_type(host.result(calls[0])) is None
    expect(page.get_by_role("navigation").locator(".badge")).to_have_text("2")
    assert decline.bounding_box() == place
    decline.click()
    assert error_type(host.result(calls[1])) == "declined"
    host.cancel(calls[2])
    expect(cards.last).to_contain_text("no longer waiting")
    expect(cards.get_by_role("button")).to_have_count(0)
    assert [request.path for request in upstream.requests] == ["/yes"]

    cards.first.get_by_role("link", name="Open trace").click()
    page.locator(".span summary").first.click()
    expect(page.locator(".particulars")).to_contain_text("belljar.decision=approved")


def test_a_call_from_the_form_waits_for_its_approval_and_stays_text(page: Page, folder: Folder):
    folder.add("echo", "[tools.echo]\napprove = true")
    choose(page, "echo")
    field(page, "text").fill(MARKUP)
    field(page, "text").press("Enter")
    page.get_by_role("link", name="A write awaits approval").click()
    expect(page.locator(".approvals article")).to_contain_text(MARKUP)
    assert page.locator("main b").count() == 0
    page.get_by_role("button", name="Approve").click()
    go(page, "Tools")
    expect(field(page, "Result")).to_contain_text(MARKUP)
