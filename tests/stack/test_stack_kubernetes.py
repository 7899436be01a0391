"""The Kubernetes manifest's container, run natively with its settings, secrets and probes."""

from urllib.error import HTTPError

import pytest
import yaml
from stack_checkout import OBSERVABILITY, ROOT
from stack_native import Containers, fetch

OBJECTS = {
    document["kind"]: document
    for document in yaml.safe_load_all((OBSERVABILITY / "kubernetes.yaml").read_text())
}
POD = OBJECTS["Deployment"]["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]
TOKEN = "a-token-for-this-test-only"


def test_the_container_is_the_images_unprivileged_user_and_read_only():
    user = POD["securityContext"]
    assert user["runAsNonRoot"]
    assert f"\nUSER {user['runAsUser']}:{user['runAsGroup']}\n" in (ROOT / "Dockerfile").read_text()
    assert CONTAINER["securityContext"]["readOnlyRootFilesystem"]


def test_the_host_starts_answers_its_probes_and_wants_the_token(tmp_path, otlp):
    mounts = {mount["name"]: mount["mountPath"] for mount in CONTAINER["volumeMounts"]}
    for name in mounts:
        (tmp_path / name).mkdir()
    (tmp_path / "secrets/agent-token").write_text(TOKEN)
    (tmp_path / "secrets/state-key").write_text("0123456789abcdef" * 4)
    settings = OBJECTS["ConfigMap"]["data"]["belljar.toml"]
    settings = settings.replace(mounts["secrets"], str(tmp_path / "secrets"))
    (tmp_path / "settings/belljar.toml").write_text(settings)
    (port,) = (port["containerPort"] for port in CONTAINER["ports"])
    ready, live = (
        CONTAINER[f"{kind}Probe"]["httpGet"]["path"] for kind in ["readiness", "liveness"]
    )
    # The kubelet and Prometheus both name a pod by its address.
    pod_ip = "192.0.2.7"
    as_pod = {"Host": f"{pod_ip}:{port}"}
    service = {
        "command": CONTAINER["command"],
        "environment": {entry["name"]: entry.get("value", pod_ip) for entry in CONTAINER["env"]},
        "volumes": [{"source": name, "target": target} for name, target in mounts.items()]
        + [{"source": ROOT / "tools", "target": "/app/tools"}],
        "healthcheck": {"test": ["CMD", "curl", "-fsS", f"http://127.0.0.1:{port}{ready}"]},
    }

    with Containers(tmp_path, [f"belljar:{port}", "shop:18080"], otlp.url) as containers:
        containers.start("belljar", service)
        url = containers.url(f"belljar:{port}")
        for probe in [ready, live]:
            fetch(url + probe, headers=as_pod)
        with pytest.raises(HTTPError, match="401"):
            fetch(f"{url}/metrics", headers=as_pod)
        metrics = fetch(f"{url}/metrics", headers=as_pod | {"Authorization": f"Bearer {TOKEN}"})
    assert 'gen_ai_tool_name="query_metrics"' in metrics
