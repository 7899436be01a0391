"""Runs containers' commands as plain processes, changing only addresses and mounted paths."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from stack_checkout import ROOT, free_ports

T = TypeVar("T")


def wait_for(what: str, condition: Callable[[], T], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)
    return found


def fetch(url: str, body: Any = None, headers: dict[str, str] | None = None) -> str:
    request = Request(url, json.dumps(body).encode() if body else None, headers or {})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        return str(response.read().decode())


class Containers(ExitStack):
    """Each `service:port` becomes a loopback port of its own. Leaving stops every process."""

    def __init__(self, folder: Path, addresses: list[str], receiver_url: str) -> None:
        super().__init__()
        self.folder = folder
        self.addresses = {
            address: f"127.0.0.1:{port}"
            for address, port in zip(addresses, free_ports(len(addresses)), strict=True)
        }
        # What cannot run here is played by the test's receiver, which takes OTLP and no more.
        for absent in ["collector:4318", "tempo:3200", "loki:3100", "grafana:3000"]:
            self.addresses[absent] = receiver_url.removeprefix("http://")
        self.services: dict[str, Any] = {}

    def readdress(self, text: str, service: str = "") -> str:
        own = r"0\.0\.0\.0|127\.0\.0\.1"

        def moved(match: re.Match[str]) -> str:
            name = service if re.fullmatch(own, match[1]) else match[1]
            return self.addresses[f"{name}:{match[2]}"]

        return re.sub(rf"\b({own}|(?<=[/\"])[a-z]+):(\d{{4,5}})\b", moved, text)

    def translate(self, service: str, word: str) -> str:
        for volume in self.services[service].get("volumes", []):
            head, target, rest = word.partition(volume["target"])
            if target and (not head or head.endswith("=")):
                return f"{head}{self.folder / volume['source']}{rest}"
        return self.readdress(word, service)

    def spawn(self, service: str, command: list[str], **options: Any) -> subprocess.Popen[str]:
        environment = self.services[service].get("environment", {})
        return subprocess.Popen(
            [self.translate(service, word) for word in command],
            env={"PATH": f"{ROOT}/target/debug:{os.environ['PATH']}", "TMPDIR": str(self.folder)}
            | {name: self.translate(service, value) for name, value in environment.items()},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def exec(self, service: str, *command: str) -> tuple[int, str]:
        """As `docker compose exec` would."""
        process = self.spawn(service, list(command), stdout=subprocess.PIPE)
        try:
            output, _ = process.communicate(timeout=240)
        finally:
            process.kill()
        return process.returncode, output

    def start(self, name: str, service: dict[str, Any]) -> None:
        """Returns once the service's own health check passes."""
        self.services[name] = service
        log = self.folder / f"{name}.log"
        command = (service.get("entrypoint") or []) + service["command"]
        with log.open("w") as output:
            process = self.enter_context(self.spawn(name, command, stdout=output))
        self.callback(process.kill)

        def healthy() -> bool:
            assert process.poll() is None, log.read_text()
            return self.exec(name, *service["healthcheck"]["test"][1:])[0] == 0

        wait_for(f"{name} to be healthy", healthy)

    def url(self, address: str) -> str:
        return f"http://{self.addresses[address]}"

    def prometheus(self, path: str, **parameters: Any) -> Any:
        url = f"{self.url('prometheus:9090')}/api/v1/{path}?{urlencode(parameters)}"
        return json.loads(fetch(url))["data"]
