"""Packs programs and tools that are already built into a wheel and npm packages.

Every package holds the same tree: the programs in bin/, and the demo's files in share/belljar/.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
COMMANDS = ["belljar", "sre-copilot"]
PAPERS = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"]
# As Node names them.
SYSTEMS = ["darwin", "linux"]
CPUS = {"x86_64": "x64", "aarch64": "arm64", "arm64": "arm64"}

Json = dict[str, Any]


def copy(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy(file, folder)


def lay_out(tree: Path, programs: Path, tools: list[str]) -> None:
    copy([programs / name for name in [*COMMANDS, "belljar-demo"]], tree / "bin")
    files = [ROOT / f"tools/{tool}.{kind}" for tool in tools for kind in ["wasm", "toml"]]
    copy(files, tree / "share/belljar/tools")
    shutil.copytree(ROOT / "demo/runbooks", tree / "share/belljar/demo/runbooks")


def host_crate() -> Json:
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    crates: list[Json] = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    return next(crate for crate in crates if crate["name"] == "belljar")


def make_wheel(tree: Path, crate: Json, folder: Path, out: Path) -> None:
    """maturin checks the host's libraries and tags the wheel; the rest goes in as data."""
    copy([HERE / "pyproject.toml", *(ROOT / name for name in PAPERS)], folder)
    with (folder / "pyproject.toml").open("a") as settings:
        print("manifest-path =", json.dumps(crate["manifest_path"]), file=settings)
    shutil.copytree(tree / "share", folder / "data/data/share")
    shutil.copytree(tree / "bin", folder / "data/scripts", copy_function=os.link)
    host = (folder / "data/scripts/belljar").rename(folder / "belljar")
    artifact = {
        "reason": "compiler-artifact",
        "package_id": crate["id"],
        "target": next(target for target in crate["targets"] if target["kind"] == ["bin"]),
        "filenames": [str(host)],
        # Required, but not read.
        "profile": {
            "opt_level": "3",
            "debug_assertions": False,
            "overflow_checks": False,
            "test": False,
        },
        "features": [],
        "fresh": True,
    }
    variables = {"CARGO": str(HERE / "built-cargo"), "BUILT_ARTIFACT": json.dumps(artifact)}
    maturin = Path(sys.executable).with_name("maturin")
    command = [str(maturin), "build", "--locked", "--target-dir=target", f"--out={out}"]
    subprocess.run(command, cwd=folder, env=os.environ | variables, check=True)


def npm_pack(folder: Path, crate: Json, fields: Json, out: Path) -> None:
    copy([ROOT / name for name in PAPERS], folder)
    shared = {key: crate[key] for key in ["version", "description", "license", "keywords"]}
    (folder / "package.json").write_text(json.dumps(fields | shared, indent=2) + "\n")
    subprocess.run(["npm", "pack", "--silent", f"--pack-destination={out}"], cwd=folder, check=True)


def make_native_package(tree: Path, crate: Json, out: Path) -> None:
    """Its commands are the programs themselves, so it works alone."""
    cpu = CPUS[platform.machine()]
    fields = {
        "name": f"@belljar/{sys.platform}-{cpu}",
        "os": [sys.platform],
        "cpu": [cpu],
        "bin": {name: f"bin/{name}" for name in COMMANDS},
    }
    npm_pack(tree, crate, fields | ({"libc": ["glibc"]} if sys.platform == "linux" else {}), out)


def make_launcher_package(crate: Json, folder: Path, out: Path) -> None:
    """One name for every machine: npm installs only the optional dependency that fits."""
    copy([*HERE.glob("npm/*.js")], folder)
    natives = [f"@belljar/{system}-{cpu}" for system in SYSTEMS for cpu in CPUS.values()]
    fields = {
        "name": "belljar",
        "type": "module",
        "engines": {"node": ">=22.15"},
        "bin": {name: f"{name}.js" for name in COMMANDS},
        "optionalDependencies": dict.fromkeys(natives, crate["version"]),
    }
    npm_pack(folder, crate, fields, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the built programs' folder")
    parser.add_argument("--out", type=Path, required=True, help="where the packages go")
    parser.add_argument("tools", nargs="+", help="the demo's tools, from tools/")
    given = parser.parse_args()
    if not shutil.which("npm"):
        sys.exit("npm is not installed: see https://nodejs.org.")
    crate, out = host_crate(), given.out.resolve()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        try:
            lay_out(scratch / "tree", given.programs, given.tools)
        except FileNotFoundError as error:
            sys.exit(f"there is no {error.filename}; `make dist` builds it")
        make_wheel(scratch / "tree", crate, scratch / "wheel", out)
        make_native_package(scratch / "tree", crate, out)
        make_launcher_package(crate, scratch / "launcher", out)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
