"""`docs/telemetry.md` lists what the host exports, no more and no less."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import pairwise

import pytest
from support import DEADLINE, LEGACY, ROOT, Folder, HttpHost, Session
from support.approvals import decide, held
from support.protocol import CLIENT
from support.unruly import allow, limits

PAGE = (ROOT / "docs/telemetry.md").read_text()
TOKEN = "alice-0123456789abcdef"


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def names(cell):
    """The dotted names in a cell, which also quotes their values."""
    return {name for name in quoted(cell) if "." in name}


def table(*header):
    """The rows of the table whose header starts so. An empty first cell repeats the one above."""
    lines = PAGE[PAGE.index(f"| {' | '.join(header)} |") :].partition("\n\n")[0].splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]
    for above, row in pairwise(rows):
        row[0] = row[0] or above[0]
    return rows


def call_in_a_session(host):
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Authorization": f"Bearer {TOKEN}",
    }
    hello = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": CLIENT}
    with closing(HTTPConnection(host.base.removeprefix("http://"), timeout=DEADLINE)) as connection:
        for message in [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "unruly_ping"}},
        ]:
            connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0"} | message), headers)
            response = connection.getresponse()
            response.read()
            headers.setdefault("Mcp-Session-Id", response.headers["Mcp-Session-Id"])


@pytest.fixture(scope="module")
def exported(tmp_path_factory, module_otlp):
    """A host that has done a little of everything, with capture on."""
    folder = Folder(tmp_path_factory.mktemp("tools"))
    folder.settings("[telemetry]\ncapture = true")
    # The collector doubles as an upstream that answers.
    folder.add("unruly", limits(memory="8MiB") + allow(f"{module_otlp.url}/granted"))
    folder.add("traced")
    folder.add("conformance", 'prefix = ""')
    with Session(folder, era=LEGACY, env=module_otlp.env) as host:
        for tool in ["ping", "ping", "gorge", "gorge", "ping", "gorge", "ping"]:
            host.call(f"unruly_{tool}")
        for path in ["granted", "denied"]:
            host.call("unruly_shrug", {"url": f"{module_otlp.url}/{path}"})
        host.call("traced_panic", {"message": "no"})
        host.call("traced_flood", {"spans": 1001})
        host.request("prompts/get", {"name": "test_simple_prompt"})
        host.request("resources/read", {"uri": "test://static-text"})
        host.reply(host.start_call("unknown"))
        host.close()
    folder.settings(f'[callers.alice]\ntoken = "{TOKEN}"')
    folder.add("unruly", '[tools.ping]\napprove = "operator"')
    with HttpHost(folder, env=module_otlp.env) as host, ThreadPoolExecutor() as pool:
        calling = pool.submit(call_in_a_session, host)
        decide(held(folder)["id"], "approve")
        calling.result()
        host.terminate()
    return module_otlp


def test_span_attributes(exported):
    of_the_agent = ("Agent", "Chat")
    rows = [row for row in table("On", "Attribute") if not row[0].startswith(of_the_agent)]
    documented = {name for row in rows for name in names(row[1])}
    seen = {name for span in exported.spans() for name in span["attributes"] if "." in name}
    assert seen == documented


def test_span_events(exported):
    rows = [row for row in table("Event", "On") if row[1] in ("Any failed call", "SERVER")]
    seen = {}
    for span in exported.spans():
        for event in span["events"]:
            seen.setdefault(event["name"], set()).update(event["attributes"])
    assert seen == {quoted(row[0])[0]: names(row[2]) for row in rows}


def test_the_audit_record(exported):
    [row] = [row for row in table("Record", "Service") if row[0].startswith("Audit")]
    [record] = [log for log in exported.logs() if log["event_name"] in quoted(row[0])]
    assert record["attributes"].keys() == names(row[2])


def test_resources(exported):
    documented = {quoted(row[0])[0] for row in table("Attribute", "Host", "Tool")}
    seen = {name for span in exported.spans() for name in span["resource"]}
    assert {name for name in seen if not name.startswith("telemetry.sdk.")} == documented


def test_metrics_with_their_types_and_labels(exported):
    types = {"Counter": "sum", "Histogram": "histogram", "Gauge": "gauge"}
    documented = {
        quoted(name)[0]: (types[re.split(r"\W", kind)[0]], names(labels))
        for name, kind, labels in table("Host metric")
    }
    seen = {}
    for record in exported.metrics():
        seen.setdefault(record["name"], (record["type"], set()))[1].update(record["attributes"])
    assert seen == documented


def test_error_types(exported):
    calls = [record for record in exported.metrics() if record["name"] == "belljar.tool.calls"]
    outcomes = {record["attributes"]["belljar.outcome"] for record in calls}
    assert outcomes == {"ok"} | {quoted(row[0])[0] for row in table("`error.type`", "When")}


def test_every_documented_key_is_a_setting():
    keys = [key for row in table("Variable", "Key") for key in quoted(row[1])]
    schema = (ROOT / "docs/settings.schema.json").read_text()
    assert [key for key in keys if f'"{key}"' not in schema] == []
