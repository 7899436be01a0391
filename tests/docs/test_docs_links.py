"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from pathlib import Path

import pytest
from docs_pages import PAGES, prose
from support import ROOT


def links(page: Path) -> list[str]:
    targets = re.findall(r'(?:\]\(|src="|href=")([^)"\s]+)', prose(page))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(page: Path) -> set[str]:
    """As GitHub derives them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page: Path) -> None:
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_leads_to_every_page() -> None:
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - linked == set()
