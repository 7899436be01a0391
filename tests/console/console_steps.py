"""What a user does on the page."""

from playwright.sync_api import Locator, Page, expect


def choose(page: Page, tool: str) -> None:
    page.locator("aside").get_by_text(tool, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(tool)


def field(page: Page, name: str) -> Locator:
    return page.get_by_label(name, exact=True)


def call(page: Page, tool: str, **typed: str) -> Locator:
    choose(page, tool)
    for name, value in typed.items():
        field(page, name).fill(value)
    page.get_by_role("button", name="Call", exact=True).click()
    expect(page.get_by_role("link", name="Open trace")).to_be_visible()
    return field(page, "Result")


def go(page: Page, section: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=section).click()
    expect(page.locator(f"main > .{section.lower()}")).to_be_visible()


def span(page: Page, name: str) -> Locator:
    return page.locator(".span").filter(has=page.locator(".name").get_by_text(name, exact=True))


def rows(page: Page) -> Locator:
    return page.locator("aside .row")


def polled(page: Page) -> None:
    """Waits until the page has taken in all that the console knows by now."""
    for _ in range(2):
        with page.expect_request("**/api/state"):
            pass


def object_of(properties: dict, *required: str) -> dict:
    return {"type": "object", "properties": properties, "required": required}
