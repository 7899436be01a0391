"""`belljar add --key`, with signatures that cosign made."""

from pathlib import Path

import pytest
from install_checks import ONE, TWO, add, refusal, succeeded
from install_registry import MANIFEST, Publisher, Registry
from support import Folder, Reply, Upstream

INDEX = "application/vnd.oci.image.index.v1+json"
# cosign 3's default, then cosign 2's.
FORMATS = ["--new-bundle-format=true", "--new-bundle-format=false"]


@pytest.fixture(scope="module")
def author(tmp_path_factory: pytest.TempPathFactory) -> Publisher:
    return Publisher(tmp_path_factory.mktemp("author"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory: pytest.TempPathFactory) -> Publisher:
    return Publisher(tmp_path_factory.mktemp("stranger"))


@pytest.mark.parametrize("form", FORMATS)
def test_an_artifact_needs_the_key_s_own_signature(
    folder: Folder, registry: Registry, author: Publisher, stranger: Publisher, form: str
) -> None:
    artifact = f"{registry.address}/counter@{registry.push('counter', ONE)}"
    command = [f"oci://{registry.address}/counter:1", "--key", author.public_key]
    assert "no cosign signature" in refusal(folder, *command)
    stranger.cosign("sign", form, artifact)
    assert "no valid signature" in refusal(folder, *command)
    author.cosign("sign", form, artifact)
    assert "signature verified" in succeeded(add(folder, *command))


@pytest.mark.parametrize(
    ("form", "suffix", "kind"), [(FORMATS[0], "", INDEX), (FORMATS[1], ".sig", MANIFEST)]
)
def test_another_artifact_s_signature_does_not_count(
    folder: Folder, registry: Registry, author: Publisher, form: str, suffix: str, kind: str
) -> None:
    signed, unsigned = registry.push("counter", ONE), registry.push("counter", TWO)
    author.cosign("sign", form, f"{registry.address}/counter@{signed}")
    old, new = (f"counter/manifests/{it.replace(':', '-')}{suffix}" for it in [signed, unsigned])
    registry.send("PUT", new, registry.send("GET", old, kind=kind)[1], kind)

    error = refusal(folder, f"oci://{registry.address}/counter:1", "--key", author.public_key)
    assert "no valid signature" in error


def test_an_attestation_is_not_a_signature(
    folder: Folder, registry: Registry, author: Publisher, tmp_path: Path
) -> None:
    artifact = f"{registry.address}/counter@{registry.push('counter', ONE)}"
    (tmp_path / "scan.json").write_text('{"verdict": "unsafe"}')
    author.cosign("attest", "--predicate", tmp_path / "scan.json", artifact)
    assert "no valid signature" in refusal(folder, f"oci://{artifact}", "--key", author.public_key)


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_s_bundle_is_found_beside_it(
    folder: Folder, download: Path, author: Publisher, stranger: Publisher, form: str
) -> None:
    assert "cosign sign-blob" in refusal(folder, download, "--key", author.public_key)
    author.cosign("sign-blob", form, "--bundle", f"{download}.sigstore.json", download)
    assert "not a valid signature" in refusal(folder, download, "--key", stranger.public_key)
    succeeded(add(folder, download, "--key", author.public_key))
    download.write_bytes(TWO)
    assert "not a valid signature" in refusal(folder, download, "--key", author.public_key, "--yes")


def test_a_url_s_bundle_is_found_beside_it(
    folder: Folder, download: Path, author: Publisher, upstream: Upstream
) -> None:
    bundle = download.with_name("bundle")
    author.cosign("sign-blob", "--bundle", bundle, download)
    upstream.routes["/counter.wasm"] = Reply(ONE)
    upstream.routes["/counter.wasm.sigstore.json"] = Reply(bundle.read_bytes())
    succeeded(add(folder, f"{upstream.url}/counter.wasm", "--key", author.public_key))


def test_a_bare_signature_can_be_named(folder: Folder, download: Path, author: Publisher) -> None:
    signature = download.with_suffix(".sig")
    author.cosign("sign-blob", FORMATS[1], "--output-signature", signature, download)
    succeeded(add(folder, download, "--key", author.public_key, "--signature", signature))


def test_the_private_key_is_not_taken_for_the_public_one(
    folder: Folder, download: Path, author: Publisher
) -> None:
    assert "cosign.pub" in refusal(folder, download, "--key", author.home / "cosign.key")
