"""Where the build leaves things."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / "target"
BELLJAR = TARGET / "debug/belljar"
AGENT = TARGET / "debug/sre-copilot"
DEMO = TARGET / "debug/belljar-demo"
CACHE = TARGET / "test-cache"


def component(name: str) -> Path:
    """A built component: a Rust crate's, or one from another toolchain."""
    places = [TARGET / f"wasm32-wasip2/guest/{name}.wasm", TARGET / f"guests/{name}.wasm"]
    for place in places:
        if place.exists():
            return place
    raise FileNotFoundError(f"{name}.wasm is not built; `make test` builds it")
