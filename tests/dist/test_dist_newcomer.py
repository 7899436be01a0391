"""On a machine with no micromamba, apt or Node, the tests that can run do, and the rest say why."""

import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, run

SAMPLE = """
import subprocess, pytest

@pytest.fixture(scope="module")
def server():
    subprocess.run(["prometheus", "--version"])

def test_plain(): subprocess.run(["bash", "-c", "true"], check=True)
def test_starts_one(): subprocess.run(["cosign", "version"])
def test_first_user(server): ...
def test_second_user(server): ...
def test_page(browser): ...
"""


@pytest.fixture
def bare(tmp_path: Path) -> dict[str, str | Path]:
    """A checkout in `tmp_path` whose Python packages are installed, and a bare machine's PATH."""
    shutil.copytree(ROOT / "tests/support", tmp_path / "tests/support")
    for name in ["pyproject.toml", "tests/setup", "tests/requirements.txt", "tests/conftest.py"]:
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "tests/test_sample.py").write_text(SAMPLE)
    (tmp_path / ".peers").mkdir()
    stamp = run("cksum", input=(ROOT / "tests/requirements.txt").read_text()).stdout
    (tmp_path / ".peers/python.stamp").write_text(stamp)
    (tmp_path / "bin").mkdir()
    for program in ["bash", "dirname", "cksum"]:
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    return {"PATH": tmp_path / "bin", "NO_SKIPS": ""}


def test_the_rest_is_skipped_with_how_to_get_it(bare, tmp_path: Path) -> None:
    (tmp_path / "tests/npm").mkdir()
    (tmp_path / "tests/npm/test_add.py").write_text("def test_the_host_starts_node(): assert False")
    setup = run(tmp_path / "tests/setup", env=bare)
    assert setup.returncode == 0, setup.stderr

    done = run(sys.executable, "-m", "pytest", env=bare, cwd=tmp_path)

    assert done.returncode == 0 and "1 passed, 5 skipped" in done.stdout, done.stdout
    assert "2 skipped, needs prometheus: put it on PATH" in done.stdout
    assert "1 skipped, needs cosign: install micromamba, or put cosign=" in done.stdout
    assert "1 skipped, needs node: install micromamba" in done.stdout
    assert "1 skipped, needs chromium: install it" in done.stdout


def test_in_ci_a_missing_program_and_any_skip_are_failures(bare, tmp_path: Path) -> None:
    assert "export NO_SKIPS=1" in (ROOT / ".ci/run").read_text()
    strict = bare | {"NO_SKIPS": "1"}
    setup = run(tmp_path / "tests/setup", env=strict)
    assert setup.returncode == 1 and "install micromamba" in setup.stderr

    for skip in ["def test(): pytest.skip()", "pytest.skip(allow_module_level=True)"]:
        (tmp_path / "tests/test_sample.py").write_text(f"import pytest\n{skip}\n")
        done = run(sys.executable, "-m", "pytest", env=strict, cwd=tmp_path)
        assert done.returncode != 0 and "NO_SKIPS is set" in done.stdout, done.stdout
