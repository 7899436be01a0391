"""`belljar add oci://…`, against the Distribution registry."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from install_checks import ONE, TWO, add, manifest, refusal, sha256, succeeded
from install_registry import (
    IMAGE,
    MANIFEST,
    ORAS,
    PASSWORD,
    WASMCLOUD,
    Publisher,
    Registry,
    basic,
    running_registry,
)
from support import Folder, Reply, belljar
from support.upstream import Upstream


def manifest_of(component: bytes) -> bytes:
    """An OCI manifest, for a mock registry to serve."""
    layer = {"digest": f"sha256:{sha256(component)}", "size": len(component)}
    layer["mediaType"] = "application/wasm"
    return json.dumps({"schemaVersion": 2, "config": layer, "layers": [layer]}).encode()


@pytest.fixture
def private(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The address of a registry that wants a password, and holds `counter:1`."""
    with running_registry(tmp_path_factory.mktemp("private"), password=True) as running:
        running.push("counter", ONE)
        yield running.address


def test_a_tag_is_recorded_with_its_digest_so_sync_outlives_a_move(
    folder: Folder, registry: Registry
) -> None:
    digest = registry.push("team/counter", ONE)
    source = f"oci://{registry.address}/team/counter:1"
    succeeded(add(folder, source))
    assert manifest(folder, "counter") == {"source": f"{source}@{digest}", "sha256": sha256(ONE)}

    registry.push("team/counter", TWO)
    (folder / "counter.wasm").unlink()
    succeeded(belljar("sync", "--dir", folder.path))
    assert (folder / "counter.wasm").read_bytes() == ONE


def test_a_digest_is_fetched(folder: Folder, registry: Registry) -> None:
    digest = registry.push("counter", ONE)
    registry.push("counter", TWO)
    succeeded(add(folder, f"oci://{registry.address}/counter@{digest}"))
    assert "1" in succeeded(folder.call("counter_run"))


@pytest.mark.parametrize("name", ["counter:2", "other:1", f"counter@sha256:{'0' * 64}"])
def test_what_the_registry_lacks_is_an_error(folder: Folder, registry: Registry, name: str) -> None:
    registry.push("counter", ONE)
    assert "no such repository, tag" in refusal(folder, f"oci://{registry.address}/{name}")


def test_a_container_image_is_refused(folder: Folder, registry: Registry) -> None:
    registry.push("counter", b"a tar archive", IMAGE)
    assert "container image" in refusal(folder, f"oci://{registry.address}/counter:1")


@pytest.mark.parametrize("kinds", [ORAS, WASMCLOUD], ids=["oras", "wasmcloud"])
def test_other_publishers_layouts(
    folder: Folder, registry: Registry, kinds: tuple[str, str]
) -> None:
    registry.push("notes", b"some text", kinds)
    assert "not a component" in refusal(folder, f"oci://{registry.address}/notes:1")
    registry.push("counter", ONE, kinds)
    succeeded(add(folder, f"oci://{registry.address}/counter:1"))
    assert (folder / "counter.wasm").read_bytes() == ONE


def test_an_index_gives_its_one_wasm_manifest(folder: Folder, registry: Registry) -> None:
    one, two = registry.push("counter", ONE), registry.push("counter", TWO)
    image = registry.push("counter", b"a tar archive", IMAGE)
    source = f"oci://{registry.address}/counter:1"
    for unclear in [{one: "wasm", two: "wasm"}, {image: "amd64"}]:
        registry.index("counter", dict(unclear))
        assert "not a component" in refusal(folder, source)

    for entries in [{image: "unknown", one: "wasm"}, {one: None}]:
        digest = registry.index("counter", dict(entries))
        succeeded(add(folder, source))
        assert manifest(folder, "counter")["source"] == f"{source}@{digest}"
        (folder / "counter.wasm").unlink()
        succeeded(belljar("sync", "--dir", folder.path))
        assert (folder / "counter.wasm").read_bytes() == ONE


def test_a_manifest_is_capped_and_held_to_its_digest(folder: Folder, upstream: Upstream) -> None:
    source, digest = upstream.url.replace("http", "oci") + "/counter", f"sha256:{'0' * 64}"
    upstream.routes["/v2/counter/manifests/1"] = Reply([b" " * 65536] * 100)
    assert "larger than the limit" in refusal(folder, f"{source}:1")
    upstream.routes[f"/v2/counter/manifests/{digest}"] = Reply("{}")
    assert "another digest" in refusal(folder, f"{source}@{digest}")


def test_a_registry_that_hides_what_it_lacks(folder: Folder, upstream: Upstream) -> None:
    challenge = {"WWW-Authenticate": f'Bearer realm="{upstream.url}/token",service="test"'}
    upstream.routes["/v2/"] = Reply("", 401, challenge)
    upstream.routes["/token"] = Reply('{"token": "anonymous"}')
    upstream.routes["/v2/conuter/manifests/1"] = Reply("", 403)
    assert "may not exist" in refusal(folder, upstream.url.replace("http", "oci") + "/conuter:1")
    assert upstream.requests[-1].headers["Authorization"] == "Bearer anonymous"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply([b" " * 65536] * 100), "larger than the limit"),
        (Reply([b" " * 65536] * 100, 401), "may not exist"),
        (Reply("<html>"), "gave no token"),
    ],
)
def test_a_token_service_that_misbehaves(
    folder: Folder, upstream: Upstream, reply: Reply, reason: str
) -> None:
    upstream.routes["/v2/"] = Reply("", 401, {"WWW-Authenticate": f'Bearer realm="{upstream.url}"'})
    upstream.routes["/"] = reply
    assert reason in refusal(folder, upstream.url.replace("http", "oci") + "/counter:1")


@pytest.mark.parametrize("keys", [["token"], ["access_token"], ["token", "access_token"]])
def test_a_password_buys_a_token_that_stays_with_the_registry(
    folder: Folder, upstream: Upstream, docker_config: Path, keys: list[str]
) -> None:
    address, layer = f"127.0.0.1:{upstream.port}", f"sha256:{sha256(ONE)}"
    docker_config.write_text(json.dumps({"auths": {address: {"auth": basic(PASSWORD)}}}))
    challenge = f'Basic realm="x", Bearer realm="{upstream.url}/token", service="a, b"'
    upstream.routes["/v2/"] = Reply("", 401, {"WWW-Authenticate": challenge})
    upstream.routes["/token"] = Reply(json.dumps(dict.fromkeys(keys, "granted")))
    upstream.routes["/v2/counter/manifests/1"] = Reply(manifest_of(ONE))
    elsewhere = {"Location": f"http://localhost:{upstream.port}/store"}
    upstream.routes[f"/v2/counter/blobs/{layer}"] = Reply("", 307, elsewhere)
    upstream.routes["/store"] = Reply(ONE)
    succeeded(add(folder, f"oci://{address}/counter:1"))
    assert upstream.requests[1].path == "/token?scope=repository%3Acounter%3Apull&service=a%2C+b"
    sent = [request.headers["Authorization"] for request in upstream.requests]
    assert sent == [None, f"Basic {basic(PASSWORD)}", "Bearer granted", "Bearer granted", None]


@pytest.mark.parametrize("has_api", [True, False])
def test_a_list_of_referrers_is_capped(
    folder: Folder, upstream: Upstream, tmp_path_factory: pytest.TempPathFactory, has_api: bool
) -> None:
    digest, huge = sha256(manifest_of(ONE)), Reply([b" " * 65536] * 100)
    upstream.routes["/v2/counter/manifests/1"] = Reply(manifest_of(ONE))
    upstream.routes[f"/v2/counter/referrers/sha256:{digest}"] = huge if has_api else Reply("", 404)
    upstream.routes[f"/v2/counter/manifests/sha256-{digest}"] = Reply() if has_api else huge
    key = Publisher(tmp_path_factory.mktemp("author")).public_key
    source = upstream.url.replace("http", "oci") + "/counter:1"
    assert "larger than the limit" in refusal(folder, source, "--key", key)


def test_an_oversized_layer_is_refused(folder: Folder, registry: Registry) -> None:
    registry.push("counter", ONE)
    claimed = json.loads(registry.send("GET", "counter/manifests/1", kind=MANIFEST)[1])
    claimed["layers"][0]["size"] = 1 << 40
    registry.send("PUT", "counter/manifests/1", json.dumps(claimed).encode(), MANIFEST)
    assert "larger than the limit" in refusal(folder, f"oci://{registry.address}/counter:1")


def test_a_layer_that_does_not_match_its_digest_is_refused(
    folder: Folder, registry: Registry
) -> None:
    registry.push("counter", ONE)
    registry.stored(ONE).write_bytes(TWO)
    assert "digest" in refusal(folder, f"oci://{registry.address}/counter:1")


def test_the_password_comes_from_docker_s_configuration(
    folder: Folder, private: str, docker_config: Path
) -> None:
    source = f"oci://{private}/counter:1"
    assert f"gave none; run `docker login {private}`" in refusal(folder, source)

    docker_config.write_text(json.dumps({"auths": {private: {"auth": basic("mistyped")}}}))
    error = refusal(folder, source)
    assert "refused the password" in error
    assert "mistyped" not in error

    docker_config.write_text(json.dumps({"auths": {private: {"auth": basic(PASSWORD)}}}))
    succeeded(add(folder, source))
    assert PASSWORD not in (folder / "counter.toml").read_text()


def test_the_password_comes_from_a_credential_helper(
    folder: Folder, private: str, docker_config: Path
) -> None:
    helper = docker_config.with_name("docker-credential-test")
    answer = json.dumps({"Username": "ada", "Secret": PASSWORD})
    helper.write_text(f"#!/bin/sh\ncat >/dev/null\necho '{answer}'\n")
    helper.chmod(0o755)
    docker_config.write_text(json.dumps({"credsStore": "test"}))
    path = {"PATH": f"{helper.parent}:{os.environ['PATH']}"}
    succeeded(add(folder, f"oci://{private}/counter:1", env=path))
