"""The three tools as they ship: the built component beside its committed manifest."""

import re

from support import ROOT, Folder, Json, text


def install(folder: Folder, tool: str) -> Folder:
    folder.add(tool, (ROOT / f"tools/{tool}.toml").read_text())
    return folder


def documented_manifest(tool: str) -> str:
    """The example that docs/tools.md gives in that tool's section."""
    section = (ROOT / "docs/tools.md").read_text().partition(f"\n## `{tool}`\n")[2]
    return re.findall(r"```toml\n(.*?)```", section, re.DOTALL)[0]


def answer(result: Json) -> Json:
    assert not result.get("isError"), text(result)
    return result["structuredContent"]


def failure_kinds(spans: list[Json]) -> list[str]:
    """The `exception.type` of each call that failed."""
    return [
        event["attributes"]["exception.type"]
        for span in spans
        for event in span["events"]
        if span["kind"] == "SERVER" and event["name"] == "exception"
    ]
