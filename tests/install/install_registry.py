"""A real OCI registry on loopback, a publisher for it, and cosign."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from install_checks import sha256, succeeded
from support import Process, eventually, run

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
WASM = ("application/vnd.wasm.config.v0+json", "application/wasm")
IMAGE = ("application/vnd.oci.image.config.v1+json", "application/vnd.oci.image.layer.v1.tar+gzip")
INDEX = "application/vnd.oci.image.index.v1+json"
ORAS = ("application/vnd.oci.empty.v1+json", "application/vnd.oci.image.layer.v1.tar")
WASMCLOUD = (
    "application/vnd.wasmcloud.actor.archive.config",
    "application/vnd.module.wasm.content.layer.v1+wasm",
)
PASSWORD = "open-sesame"
HTPASSWD = "ada:$2b$04$Yza/gVqB6wk54a/1OfDSBeV3ole.Gv0/qDVeCzfU/OGMM8qRJ/z7m\n"


def basic(password: str) -> str:
    return base64.b64encode(f"ada:{password}".encode()).decode()


class Registry:
    def __init__(self, address: str, storage: Path) -> None:
        self.address, self.storage = address, storage

    def send(self, method: str, url: str, body: bytes = b"", kind: str = "") -> Any:
        headers = {"Authorization": f"Basic {basic(PASSWORD)}"}
        headers["Content-Type"] = kind or "application/octet-stream"
        url = url if "://" in url else f"http://{self.address}/v2/{url}"
        request = Request(url, body or None, headers | {"Accept": kind}, method=method)
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.headers, response.read()

    def upload(self, name: str, content: bytes, kind: str) -> dict[str, Any]:
        digest = f"sha256:{sha256(content)}"
        place = self.send("POST", f"{name}/blobs/uploads/")[0]["Location"]
        self.send("PUT", f"{place}&digest={digest}", content)
        return {"mediaType": kind, "digest": digest, "size": len(content)}

    def push(self, name: str, content: bytes, kinds: tuple[str, str] = WASM) -> str:
        """Publishes `content` under the tag `1`, and returns the manifest's digest."""
        config = json.dumps({"architecture": "wasm", "os": "wasip2"}).encode()
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.upload(name, config, kinds[0]),
            "layers": [self.upload(name, content, kinds[1])],
        }
        body = json.dumps(manifest).encode()
        self.send("PUT", f"{name}/manifests/1", body, MANIFEST)
        return f"sha256:{sha256(body)}"

    def index(self, name: str, architectures: dict[str, str | None]) -> str:
        """Moves the tag `1` to an index of the manifests with these digests."""
        entries = [
            {"mediaType": MANIFEST, "digest": digest}
            | {"size": len(self.send("GET", f"{name}/manifests/{digest}", kind=MANIFEST)[1])}
            | ({"platform": {"architecture": kind, "os": "wasip2"}} if kind else {})
            for digest, kind in architectures.items()
        ]
        body = json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries}).encode()
        self.send("PUT", f"{name}/manifests/1", body, INDEX)
        return f"sha256:{sha256(body)}"

    def stored(self, content: bytes) -> Path:
        """The file in which the registry keeps a blob."""
        return next(self.storage.glob(f"**/blobs/sha256/*/{sha256(content)}/data"))


@contextmanager
def running_registry(home: Path, *, password: bool = False) -> Iterator[Registry]:
    settings: dict[str, Any] = {
        "version": 0.1,
        "log": {"accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(home / "storage")}},
        "http": {"addr": "127.0.0.1:0"},
    }
    if password:
        (home / "htpasswd").write_text(HTPASSWD)
        settings["auth"] = {"htpasswd": {"realm": "test", "path": str(home / "htpasswd")}}
    (home / "registry.yml").write_text(json.dumps(settings))
    with Process(["docker-registry", "serve", home / "registry.yml"]) as process:
        listening = eventually(lambda: re.search(r"listening on ([\d.:]+)", process.stderr))
        yield Registry(listening[1], home / "storage")


class Publisher:
    """Someone with a cosign key pair, who signs without any of Sigstore's public services."""

    def __init__(self, home: Path) -> None:
        self.home, self.public_key = home, home / "cosign.pub"
        self.env = {"COSIGN_PASSWORD": "", "DOCKER_CONFIG": home}
        succeeded(run("cosign", "generate-key-pair", env=self.env, cwd=home))

    def cosign(self, command: str, *arguments: str | Path) -> None:
        offline = ["--yes", "--use-signing-config=false", "--tlog-upload=false"]
        key = ["--key", self.home / "cosign.key"]
        succeeded(run("cosign", command, *offline, *key, *arguments, env=self.env))
