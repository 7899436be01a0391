"""The official conformance suite, with no expected failures."""

import json

import pytest
import yaml
from http_client import ready
from http_fixture import add_conformance, change_lists_on_request
from support import LEGACY, MODERN, ROOT, run

REQUIREMENTS = ROOT / "tests/node_modules/@modelcontextprotocol/conformance/requirements"


@pytest.mark.parametrize(("revision", "count"), [(MODERN, 37), (LEGACY, 30)])
def test_every_scored_scenario_passes(folder, serve_http, upstream, tmp_path, revision, count):
    add_conformance(folder, upstream.url)
    change_lists_on_request(folder, upstream)
    host = ready(serve_http())
    scored = yaml.safe_load((REQUIREMENTS / f"{revision}.yaml").read_text())["server"]
    assert len(scored) == count

    options = ["--url", host.url, "--requirements", revision, "--output-dir", tmp_path / "results"]
    suite = run("conformance", "server", *options, cwd=tmp_path, timeout=300)

    for scenario in scored:
        [report] = (tmp_path / "results").glob(f"server-{scenario}-2*/checks.json")
        checks = json.loads(report.read_text())
        assert any(check["status"] == "SUCCESS" for check in checks), checks
        assert [check for check in checks if check["status"] in ("FAILURE", "WARNING")] == []
    assert suite.returncode == 0, suite.stdout[-4000:]
