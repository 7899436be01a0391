"""Every query in the dashboards, the data sources and the docs."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

import yaml
from stack_checkout import OBSERVABILITY, ROOT

DASHBOARDS = {
    path.stem: json.loads(path.read_text())
    for path in sorted(OBSERVABILITY.glob("grafana/dashboards/*.json"))
}
DATASOURCES = {
    source["uid"]: source
    for source in yaml.safe_load((OBSERVABILITY / "grafana/datasources.yaml").read_text())[
        "datasources"
    ]
}
ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load((OBSERVABILITY / "prometheus/alerts.yml").read_text())["groups"]
    for rule in group["rules"]
}

VARIABLES = {
    "$__rate_interval": "1m",
    "$__range": "15m",
    "${tool:pipe}": ".+",
    "$tool": ".+",
    "$${__trace.traceId}": "TRACE_ID",
}


def expand(query: str) -> str:
    for variable, value in VARIABLES.items():
        query = query.replace(variable, value)
    assert "$" not in query, f"unknown variable in {query}"
    return query


def targets(datasource: str) -> list[dict[str, Any]]:
    return [
        target
        for dashboard in DASHBOARDS.values()
        for panel in dashboard["panels"]
        if panel["datasource"]["uid"] == datasource
        for target in panel["targets"]
    ]


def documented(language: str) -> list[str]:
    """One query per fenced block."""
    pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    fence = re.compile(rf"^```{language}\n(.*?)\n```", re.DOTALL | re.MULTILINE)
    return [query for page in pages for query in fence.findall(page.read_text())]


def queries(language: str) -> list[str]:
    if language == "traceql":
        found = [t["query"] for t in targets("tempo") if t["queryType"] == "traceql"]
    else:
        link = DATASOURCES["tempo"]["jsonData"]["tracesToLogsV2"]["query"]
        found = [link] + [target["expr"] for target in targets("loki")]
    return [expand(query) for query in found + documented(language)]


def parse(language: str, texts: list[str]) -> dict[str, Any]:
    output = subprocess.check_output(
        ["node", Path(__file__).with_name("parse-queries.mjs"), language],
        input=json.dumps(texts),
        text=True,
    )
    return dict(zip(texts, json.loads(output), strict=True))
