"""A copy of what the stack reads, so that no test meets the developer's .env, tokens or Docker."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
OBSERVABILITY = ROOT / "observability"
TOOLS = ["get_service_status", "query_metrics", "search_runbooks"]
PORT_VARIABLES = ["GRAFANA_PORT", "PROMETHEUS_PORT", "BELLJAR_PORT", "OTLP_PORT"]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


class Checkout:
    def __init__(self, path: Path) -> None:
        self.path = path
        shutil.copytree(
            OBSERVABILITY, path / "observability", ignore=shutil.ignore_patterns("tokens")
        )
        shutil.copytree(ROOT / "demo/runbooks", path / "demo/runbooks")
        shutil.copytree(ROOT / "demo/ops", path / "demo/ops")
        shutil.copy(ROOT / "docker-compose.yml", path)
        (path / "tools").mkdir()
        for tool in TOOLS:
            shutil.copy(ROOT / f"tools/{tool}.toml", path / "tools")
        (path / "bin").mkdir()
        (path / "bin/docker").symlink_to(Path(__file__).with_name("fake-docker.sh"))

    def choose_ports(self, *more_lines: str) -> dict[str, int]:
        """Writes .env as a Windows editor would save it."""
        ports = dict(zip(PORT_VARIABLES, free_ports(len(PORT_VARIABLES)), strict=True))
        lines = [f"{name}={port}" for name, port in ports.items()] + list(more_lines)
        (self.path / ".env").write_text("\n".join(lines) + "\n", "utf-8-sig", newline="\r\n")
        return ports

    def run(self, *command: str, **env: str) -> subprocess.CompletedProcess[str]:
        env = {"PATH": f"{self.path}/bin:{os.environ['PATH']}", "HOME": str(self.path)} | env
        return subprocess.run(
            command, cwd=self.path, env=env, capture_output=True, text=True, timeout=60, check=False
        )

    def make(self, target: str, **env: str) -> subprocess.CompletedProcess[str]:
        return self.run("make", "--file", "observability/stack.mk", target, **env)

    def services(self) -> dict[str, Any]:
        done = self.run("docker-compose", "config", "--format", "json")
        assert (done.returncode, done.stderr) == (0, "")
        services: dict[str, Any] = json.loads(done.stdout)["services"]
        return services

    def docker_calls(self) -> str:
        return (self.path / "docker.log").read_text()
