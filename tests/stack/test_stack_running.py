"""The compose file's host, agent and shop, run natively and watched by a real Prometheus.

One stack goes through the scenarios once. Each fixture is a stage that needs the one before.
"""

import math
import re
import shutil
import time

import pytest
from stack_checkout import ROOT, TOOLS, Checkout
from stack_native import Containers, fetch, wait_for
from stack_queries import ALERTS, expand, parse, queries, targets

ADDRESSES = ["belljar:8080", "agent:9464", "shop:18080", "prometheus:9090"]
OTHER_SCENARIOS = ["demo", "fail", "loop-guarded", "budget", "ping-pong", "slow-tool"]
OTHER_SCENARIOS += ["rate-limited", "regression", "injection", "approval", "rogue"]


def adapt_to_debians_prometheus(service, config_file):
    """It has no OTLP receiver, so it scrapes the agent, and it expands variables only if asked."""
    service["command"].remove("--web.enable-otlp-receiver")
    service["command"] += ["--enable-feature=expand-external-labels"]
    service["command"] += ["--web.listen-address=0.0.0.0:9090"]
    service["environment"]["GRAFANA_URL"] = "https://grafana.example"
    service["healthcheck"]["test"][1:-1] = ["curl", "-fsS"]
    config_file.write_text(
        config_file.read_text()
        + '  - job_name: sre-copilot\n    static_configs: [{ targets: ["agent:9464"] }]\n'
    )


@pytest.fixture(scope="module")
def stack(tmp_path_factory, module_otlp):
    checkout = Checkout(tmp_path_factory.mktemp("stack"))
    checkout.choose_ports()
    assert checkout.make("up").returncode == 0
    services = checkout.services()
    files = checkout.path / "observability"
    adapt_to_debians_prometheus(services["prometheus"], files / "prometheus/prometheus.yml")
    copied = checkout.run(
        str(files / "scripts/copy-tools.sh"), str(ROOT / "tools"), "demo/ops", "tools"
    )
    assert copied.returncode == 0, copied.stderr
    for component in checkout.path.glob("tools/*.wasm"):
        if component.stem not in TOOLS:
            component.unlink()

    with Containers(checkout.path, ADDRESSES, module_otlp.url) as stack:
        for name in [
            "belljar.toml",
            "prometheus/prometheus.yml",
            "scripts/check.sh",
            "scripts/scenario.sh",
        ]:
            (files / name).write_text(stack.readdress((files / name).read_text()))
        for name in ["prometheus", "shop", "belljar", "agent"]:
            stack.start(name, services[name])
        stack.started = time.time()
        status, output = stack.exec("agent", "bash", "/app/scripts/check.sh", "ready")
        assert status == 0, output
        yield stack


def scenario(stack, *arguments):
    token = f"OPERATOR_TOKEN={stack.services['belljar']['environment']['OPERATOR_TOKEN']}"
    status, output = stack.exec("agent", "env", token, "sh", "/app/scripts/scenario.sh", *arguments)
    assert status == 0, output


def now(stack, query):
    return stack.prometheus("query", query=query)["result"]


def fired(stack):
    """Every alert so far, with its tool if it has one."""
    series = now(stack, 'max_over_time(ALERTS{alertstate="firing"}[1h])')
    return {(s["metric"]["alertname"], s["metric"].get("gen_ai_tool_name")) for s in series}


def wait_for_alerts(stack, *names):
    wait_for(f"{names} to fire", lambda: set(names) <= {name for name, _ in fired(stack)})
    return fired(stack)


def call(stack, tool, arguments):
    """As a client on the user's machine would, through the published port."""
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    headers = {
        "Accept": "application/json, text/event-stream",
        "Authorization": f"Bearer {stack.services['belljar']['environment']['BELLJAR_TOKEN']}",
        "Content-Type": "application/json",
        "Host": "localhost:18888",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
    }
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return fetch(f"{stack.url('belljar:8080')}/mcp", request, headers)


@pytest.fixture(scope="module")
def after_healthy_traffic(stack):
    # The offset leaves the rules time to have seen these runs.
    wait_for("two runs", lambda: now(stack, "sum(agent_runs_total offset 6s) >= 2"))
    return fired(stack)


@pytest.fixture(scope="module")
def after_first_loop(stack, after_healthy_traffic):
    scenario(stack, "loop")
    return wait_for_alerts(stack, "RunawayAgentLoop", "TokenBurnRate", "GuardrailStops")


@pytest.fixture(scope="module")
def after_outage(stack, after_first_loop):
    scenario(stack, "outage", "--duration", "20s")
    return wait_for_alerts(stack, "MCPToolErrorRate")


@pytest.fixture(scope="module")
def after_everything(stack, after_outage):
    tools = stack.folder / "tools"
    (tools / "broken.wasm").write_text("<html>Not found</html>")
    # Told where the shop is, but not granted it.
    (tools / "nosy.toml").write_text('[env]\nHEALTH_URL = "${SHOP_URL}/health/{service}"\n')
    shutil.copy(tools / "get_service_status.wasm", tools / "nosy.wasm")
    for name in OTHER_SCENARIOS:
        scenario(stack, name)
    nosy = 'belljar_tool_denials_total{gen_ai_tool_name=~"nosy.*"}'
    found = wait_for("the dropped tool", lambda: now(stack, nosy))
    assert "denied" in call(stack, found[0]["metric"]["gen_ai_tool_name"], {"service": "cart"})
    expected = ["SandboxDenials", "ComponentLoadFailure", "AgentToolCycle", "WriteDeclined"]
    return wait_for_alerts(stack, *expected)


@pytest.mark.parametrize("service", ["belljar:8080", "shop:18080"])
def test_scraped_pages_state_their_format(stack, service):
    """The stack's Prometheus 3 refuses a page that does not; the one that runs here guesses."""
    curl = ["curl", "-fsS", "-o", "/dev/null", "-w", "%{content_type}", f"http://{service}/metrics"]
    status, content_type = stack.exec("agent", *curl)
    assert (status, content_type.partition(";")[0]) == (0, "text/plain")


def test_healthy_traffic_fires_nothing(after_healthy_traffic):
    assert after_healthy_traffic == set()


def test_the_first_loop_is_caught_though_no_call_fails(after_first_loop):
    assert {("RunawayAgentLoop", "get_service_status"), ("TokenBurnRate", None)} <= after_first_loop
    assert "MCPToolErrorRate" not in dict(after_first_loop)


def test_an_outage_names_query_metrics_alone(after_outage):
    assert {tool for name, tool in after_outage if name == "MCPToolErrorRate"} == {"query_metrics"}


def test_a_dropped_tool_is_served_and_watched_with_no_edit(stack, after_everything):
    assert dict(after_everything)["SandboxDenials"].startswith("nosy")
    alerts = {a["labels"]["alertname"]: a for a in stack.prometheus("alerts")["alerts"]}
    evidence = alerts["SandboxDenials"]["annotations"]["evidence"]
    assert evidence.startswith("https://grafana.example/d/tools?var-tool=nosy")


def test_a_declined_write_is_told_from_a_failing_tool(after_everything):
    assert {name for name, tool in after_everything if tool == "ops_restart_service"} == {
        "WriteDeclined"
    }


def test_history_is_kept_on_the_hosts_volume(stack, after_everything):
    status, output = stack.exec("belljar", "belljar", "calls", "--dir", "/app/tools", "--json")
    assert status == 0 and "query_metrics" in output, output
    assert any((stack.folder / "belljar-state").iterdir())


def test_query_metrics_reaches_the_real_prometheus(stack, after_everything):
    """Only Prometheus knows of this job; the shop's own engine does not."""
    assert "sre-copilot" in call(stack, "query_metrics", {"query": "up"})


@pytest.mark.parametrize("target", targets("prometheus"), ids=lambda target: target["expr"])
def test_dashboard_query_returns_data(stack, after_everything, target):
    query = expand(target["expr"])
    if target.get("instant"):
        samples = [series["value"] for series in now(stack, query)]
    else:
        found = stack.prometheus(
            "query_range", query=query, start=stack.started, end=time.time(), step=5
        )
        samples = [sample for series in found["result"] for sample in series["values"]]
    assert any(math.isfinite(float(value)) for _, value in samples)


@pytest.mark.parametrize("name", ALERTS)
def test_alert_reads_series_and_labels_that_exist(stack, after_everything, name):
    """promtool's cases make their series up, and `or` would hide a misspelt half."""
    expression = ALERTS[name]["expr"]
    labels = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", expression))))
    for selector in re.findall(r"\((\w+_\w+(?:\{.*?\})?)(?:\[|\) >)", expression) or [None]:
        assert any(labels <= series["metric"].keys() for series in now(stack, selector)), selector


def prometheus_names(point):
    """Prometheus's default translation of an OTLP metric, for the units that Belljar uses."""
    name = point["name"].replace(".", "_")
    unit = {"s": "seconds", "By": "bytes"}.get(point["unit"], re.sub(r"\{.*\}", "", point["unit"]))
    if unit and unit not in name.split("_"):
        name += f"_{unit}"
    if point["type"] == "histogram":
        return [f"{name}_{part}" for part in ["bucket", "sum", "count"]]
    return [f"{name}_total" if point["type"] == "sum" and point["data"].is_monotonic else name]


def test_the_agents_scraped_names_equal_its_otlp_names_translated(
    stack, after_everything, module_otlp
):
    points = module_otlp.metrics()
    assert {point["service"] for point in points} == {"sre-copilot"}, (
        "the host sends no second copy"
    )
    cumulative = 2
    assert {p["data"].aggregation_temporality for p in points if p["type"] != "gauge"} == {
        cumulative
    }
    pushed = {
        (name, label.replace(".", "_"))
        for point in points
        for name in prometheus_names(point)
        for label, value in point["attributes"].items()
        if value != ""
    }
    scraped = {
        (series["metric"]["__name__"], label)
        for series in now(stack, '{job="sre-copilot"}')
        for label in series["metric"].keys() - {"__name__", "job", "instance", "le"}
    }
    assert ("agent_tokens_total", "gen_ai_token_type") in pushed
    assert scraped == pushed


def span_fields(span):
    yield from [("name", span["name"]), ("kind", None), ("status", None), ("duration", None)]
    yield from ((f"resource.{key}", value) for key, value in span["resource"].items())
    yield from ((f"span.{key}", value) for key, value in span["attributes"].items())
    for event in span["events"]:
        yield "event:name", event["name"]
        yield from ((f"event.{key}", value) for key, value in event["attributes"].items())


def log_fields(log):
    if log["trace_id"]:
        yield "trace_id", "TRACE_ID"
    for key, value in (log["resource"] | log["attributes"]).items():
        yield key.replace(".", "_"), value


@pytest.mark.parametrize("language", ["traceql", "logql"])
def test_queries_name_only_what_was_exported(after_everything, module_otlp, language):
    records, fields = {
        "traceql": (module_otlp.spans, span_fields),
        "logql": (module_otlp.logs, log_fields),
    }[language]
    exported = {(name, str(value)) for record in records() for name, value in fields(record)}
    exported |= {(name, None) for name, _ in exported}
    named = {
        (field["name"], field["equals"])
        for found in parse(language, queries(language)).values()
        for field in found["fields"]
    }
    assert len(named) > 3
    assert named - exported == set()


def test_smoke_passes_what_runs_here_and_names_what_does_not(stack, after_everything):
    # A loop of our own first, so that smoke need not wait out the checks that cannot pass.
    scenario(stack, "loop")
    firing = 'ALERTS{alertname=~"RunawayAgentLoop|TokenBurnRate"}'
    wait_for("the loop's alerts", lambda: len(now(stack, firing)) == 2)
    status, output = stack.exec(
        "agent", "env", "CHECK_SECONDS=0", "bash", "/app/scripts/check.sh", "smoke"
    )
    assert status == 1
    failed = {line.split()[1] for line in output.splitlines() if line.startswith("FAIL")}
    assert failed == {"Tempo", "Loki", "Grafana"}, output
