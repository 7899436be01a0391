"""`belljar add` from a URL."""

import itertools
import ssl
from collections.abc import Iterator
from pathlib import Path

import pytest
from install_checks import ONE, add, at_a_terminal, manifest, refusal, sha256, succeeded
from support import Folder, Reply, Upstream, run, upstream_server


@pytest.fixture
def trusted(tmp_path: Path) -> dict[str, Path]:
    """The environment of a client that trusts `https`."""
    return {"SSL_CERT_FILE": tmp_path / "certificate.pem"}


@pytest.fixture
def https(tmp_path: Path) -> Iterator[Upstream]:
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        " -keyout key.pem -out certificate.pem"
    )
    succeeded(run(*command.split(), cwd=tmp_path))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with upstream_server(tls) as server:
        yield server


def test_https_is_fetched_through_a_redirect(
    folder: Folder, https: Upstream, trusted: dict[str, Path]
) -> None:
    https.routes["/counter.wasm"] = Reply(status=302, headers={"Location": "/storage/7"})
    https.routes["/storage/7"] = Reply(ONE)
    url = f"{https.url}/counter.wasm"
    succeeded(add(folder, url, env=trusted))
    assert manifest(folder, "counter") == {"source": url, "sha256": sha256(ONE)}


def test_an_unknown_certificate_is_refused(folder: Folder, https: Upstream) -> None:
    assert "certificate" in refusal(folder, f"{https.url}/counter.wasm")


def test_a_redirect_out_of_https_is_refused(
    folder: Folder, https: Upstream, upstream: Upstream, trusted: dict[str, Path]
) -> None:
    https.routes["/counter.wasm"] = Reply(status=302, headers={"Location": upstream.url})
    assert "leaves HTTPS" in refusal(folder, f"{https.url}/counter.wasm", env=trusted)
    assert upstream.requests == []


def test_a_terminal_gets_a_progress_bar(folder: Folder, upstream: Upstream) -> None:
    upstream.routes["/counter.wasm"] = Reply(ONE)
    code, screen = at_a_terminal("add", f"{upstream.url}/counter.wasm", "--dir", folder.path)
    assert code == 0
    assert "Downloading" in screen


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=404), "404"),
        (Reply([ONE[:30]], headers={"Content-Length": str(len(ONE))}), "cut off"),
        (Reply([ONE], headers={"Content-Length": str(1 << 40)}), "larger than the limit"),
        (Reply(itertools.repeat(bytes(1 << 20))), "larger than the limit"),
        (Reply(status=302, headers={"Location": "/counter.wasm"}), "redirects"),
    ],
    ids=["missing", "cut off", "declared too large", "endless", "circular"],
)
def test_a_bad_download_is_refused_without_showing_the_query(
    folder: Folder, upstream: Upstream, reply: Reply, cause: str
) -> None:
    upstream.routes["/counter.wasm"] = reply
    error = refusal(folder, f"{upstream.url}/counter.wasm?token=s3cret")
    assert cause in error
    assert "s3cret" not in error


def test_an_encoded_slash_does_not_leave_the_folder(folder: Folder, upstream: Upstream) -> None:
    assert "--name" in refusal(folder, f"{upstream.url}/..%2Fcounter.wasm")
    assert upstream.requests == []


def test_a_password_in_the_url_is_neither_recorded_nor_shown(
    folder: Folder, upstream: Upstream
) -> None:
    error = refusal(folder, f"http://ada:s3cret@127.0.0.1:{upstream.port}/counter.wasm")
    assert "credentials" in error
    assert "s3cret" not in error


def test_a_source_that_keeps_its_token_in_a_variable_stays_so(
    folder: Folder, upstream: Upstream
) -> None:
    upstream.routes["/counter.wasm"] = Reply(ONE)
    url = f"{upstream.url}/counter.wasm?key="
    folder.write("counter.toml", f'source = "{url}${{KEY}}"\n')
    succeeded(add(folder, f"{url}t0ken", env={"KEY": "t0ken"}))
    assert manifest(folder, "counter") == {"source": url + "${KEY}", "sha256": sha256(ONE)}
