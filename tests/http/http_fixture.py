"""The conformance component, with the harness that its list-change tools call."""

from itertools import count

from support import ROOT, Folder, Reply, Request, Upstream

MANIFEST = ROOT / "tests/guests/conformance/conformance.toml"


def add_conformance(folder: Folder, harness_url: str = "http://127.0.0.1:1") -> None:
    folder.add("conformance", MANIFEST.read_text().replace("${HARNESS_URL}", harness_url))


def change_lists_on_request(folder: Folder, harness: Upstream) -> None:
    """Adds another copy of the component, whose tools and prompts get new names each time."""
    rounds = count()

    def change(_: Request) -> Reply:
        folder.add("conformance", f'prefix = "changed{next(rounds)}"', stem="copy")
        return Reply()

    harness.routes |= {"/tools": change, "/prompts": change}


def held_call(folder, upstream) -> dict:
    """A call that runs until `upstream.released` is set."""
    folder.add("unruly", f'[[http]]\nallow = "{upstream.url}/"')
    upstream.routes["/held"] = upstream.hold
    return {"name": "unruly_drain", "arguments": {"url": f"{upstream.url}/held"}}
