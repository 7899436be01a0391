"""What can be known of the stack without starting anything."""

import itertools
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from stack_checkout import OBSERVABILITY, ROOT, Checkout
from stack_queries import ALERTS, DASHBOARDS, DATASOURCES, parse, queries

RULE_TESTS = OBSERVABILITY / "prometheus/alerts.test.yml"


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_compose_needs_no_env_file_and_every_mounted_path_exists(checkout):
    mounted = [
        ROOT / Path(volume["source"]).relative_to(checkout.path)
        for service in checkout.services().values()
        for volume in service.get("volumes", [])
        if volume["type"] == "bind"
    ]
    assert ROOT / "tools" in mounted
    assert [path for path in mounted if not path.exists()] == []


def test_images_are_pinned_ports_are_local_and_memory_is_under_4_gb(checkout):
    services = checkout.services().values()
    for service in services:
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    assert {port["host_ip"] for s in services for port in s.get("ports", [])} == {"127.0.0.1"}
    assert sum(int(service["mem_limit"]) for service in services) < 4e9


def test_model_settings_reach_only_the_agent_and_cannot_divert_its_telemetry(checkout):
    checkout.choose_ports("ANTHROPIC_API_KEY=marker", "OTEL_EXPORTER_OTLP_ENDPOINT=elsewhere")
    services = checkout.services()
    assert [name for name, service in services.items() if "marker" in str(service)] == ["agent"]
    assert "elsewhere" not in str(services)


def test_git_and_the_image_leave_out_secrets():
    secrets = [".env", "observability/tokens/host.env"]
    ignored = subprocess.check_output(["git", "check-ignore", *secrets], cwd=ROOT, text=True)
    assert ignored.split() == secrets
    assert {"**/.env", "observability/tokens"} <= set((ROOT / ".dockerignore").read_text().split())


@pytest.mark.parametrize("tool", ["get_service_status", "query_metrics"])
def test_tools_may_reach_the_shop_at_a_private_address(tool):
    """In Docker the shop has a name and a private address; natively, loopback hides the need."""
    manifest = tomllib.loads((ROOT / f"tools/{tool}.toml").read_text())
    assert {grant.get("private") for grant in manifest["http"]} == {True}


def test_rules_pass_promtool():
    subprocess.run(["promtool", "test", "rules", RULE_TESTS], check=True)
    config = OBSERVABILITY / "prometheus/prometheus.yml"
    subprocess.run(["promtool", "check", "config", config], check=True)


def test_every_alert_is_tested_firing_and_quiet():
    cases = {
        (case["alertname"], bool(case["exp_alerts"]))
        for test in yaml.safe_load(RULE_TESTS.read_text())["tests"]
        for case in test["alert_rule_test"]
    }
    assert cases == set(itertools.product(ALERTS, [True, False]))


@pytest.mark.parametrize("name", ALERTS)
def test_alert_waits_and_has_an_owner_a_runbook_and_evidence(name):
    rule = ALERTS[name]
    assert rule["for"] and rule["labels"]["owner"]
    assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"
    assert f"\n## {name}\n" in (ROOT / "docs/alerts.md").read_text()
    uid, key, value = re.search(
        r"/d/(\w+)\?([\w-]+)=(.+)", rule["annotations"]["evidence"]
    ).groups()
    if key == "viewPanel":
        assert int(value) in [panel["id"] for panel in DASHBOARDS[uid]["panels"]]
    else:
        assert key in [f"var-{v['name']}" for v in DASHBOARDS[uid]["templating"]["list"]]


@pytest.mark.parametrize("uid", ["agent", "tools"])
def test_panels_use_provisioned_sources_and_do_not_overlap(uid):
    dashboard = DASHBOARDS[uid]
    assert dashboard["uid"] == uid
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(dashboard["panels"])
    taken = set()
    for panel in dashboard["panels"]:
        assert DATASOURCES[panel["datasource"]["uid"]]["type"] == panel["datasource"]["type"]
        x, y, w, h = (panel["gridPos"][key] for key in "xywh")
        cells = set(itertools.product(range(x, x + w), range(y, y + h)))
        assert x + w <= 24 and not cells & taken, panel["title"]
        taken |= cells


@pytest.mark.parametrize("language", ["traceql", "logql"])
def test_queries_parse_with_grafanas_grammar(language):
    malformed = '{ name = "a" '
    parsed = parse(language, [*queries(language), malformed])
    assert len(parsed) > 3
    assert [query for query, found in parsed.items() if found["errors"]] == [malformed]
