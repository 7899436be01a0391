"""A private npm registry on loopback, for the scope `@own`."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
from pathlib import Path
from typing import Any

from support import Folder, Json, Reply, Request, Upstream, belljar

OWN = Path(__file__).parent / "own"
TOKEN = "npm_own_registry_token"
Files = dict[str, str | bytes | tarfile.TarInfo]
Outcome = subprocess.CompletedProcess[str]


def archive(files: Files) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
        for name, content in files.items():
            if isinstance(content, tarfile.TarInfo):
                content.name = f"package/{name}"
                tar.addfile(content)
                continue
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def integrity(data: bytes) -> str:
    return "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()


class Registry:
    """Commands run in `home`, whose `.npmrc` names the registry and holds its token."""

    def __init__(self, server: Upstream, home: Path) -> None:
        self.server, self.home = server, home
        self.versions: dict[str, Json] = {}
        (home / ".npmrc").write_text(
            f"@own:registry={server.url}/\n//127.0.0.1:{server.port}/:_authToken={TOKEN}\n"
        )
        self.publish("mini", {"index.js": (OWN / "mini.js").read_text()}, type="module")

    def offer(self, path: str, body: str | bytes, status: int = 200) -> None:
        def route(request: Request) -> Reply:
            known = request.headers["Authorization"] == f"Bearer {TOKEN}"
            headers = {"Cache-Control": "no-store"}
            return Reply(body, status, headers) if known else Reply("{}", 401, headers)

        self.server.routes[path] = self.server.routes[path.replace("%2f", "%2F")] = route

    def publish(
        self, name: str, files: Files, version: str = "1.0.0", served: bytes = b"", **fields: Any
    ) -> str:
        """Returns the source to add. With `served`, the archive is not what its hash says."""
        manifest = {"name": f"@own/{name}", "version": version} | fields
        packed = archive({"package.json": json.dumps(manifest)} | files)
        path = f"/@own/{name}/-/{name}-{version}.tgz"
        self.offer(path, served or packed)
        dist = {"tarball": self.server.url + path, "integrity": integrity(packed)}
        versions = self.versions.setdefault(name, {})
        versions[version] = manifest | {"dist": dist}
        listing = {"name": f"@own/{name}", "versions": versions, "dist-tags": {"latest": version}}
        self.offer(f"/@own%2f{name}", json.dumps(listing))
        return f"npm:@own/{name}"

    def publish_server(self, name: str, code: str, files: Files | None = None, **more: Any) -> str:
        """A program whose `code` has `serve` and `text` from `own/mini.js`."""
        program = f'import {{ serve, text }} from "@own/mini";\n{code}'
        fields = {"type": "module", "bin": {name: "main.js"}} | more
        fields["dependencies"] = {"@own/mini": "^1"} | more.get("dependencies", {})
        return self.publish(name, {"main.js": program} | (files or {}), **fields)

    def run(self, command: str, folder: Folder, *arguments: str, **options: Any) -> Outcome:
        # The first build of a run also makes the engine.
        options = {"cwd": self.home, "timeout": 600} | options
        return belljar(command, "--dir", folder.path, *arguments, **options)

    def add(self, folder: Folder, *arguments: str, **options: Any) -> Outcome:
        added = self.run("add", folder, *arguments, **options)
        assert added.returncode == 0, added.stderr
        return added

    def refusal(self, folder: Folder, *arguments: str, **options: Any) -> str:
        """The error of an `add` that must fail and leave the folder as it was."""
        before = files_of(folder)
        outcome = self.run("add", folder, *arguments, **options)
        assert (outcome.returncode, outcome.stdout) == (1, ""), outcome.stderr
        assert files_of(folder) == before
        return outcome.stderr


def files_of(folder: Folder) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.path.iterdir()}
