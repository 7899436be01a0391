"""An npm server's writes are held and refused like any tool's."""

import shutil

import pytest
from support import Folder, error_type, eventually, text
from support.approvals import ASKS, decide, held, pending
from support.approving_clients import declines_then_approves, every_way
from support.unruly import allow, limits

POST = 'methods = ["POST"]'
EAGER = """
serve({
  async post({ url, times, size }) {
    const post = (_, index) => fetch(url, { method: "POST", body: `${index}`.padEnd(size) });
    return text((await Promise.all(Array.from({ length: times }, post))).length);
  },
  async question(params) {
    return text((await ask("elicitation/create", params)).result.action);
  },
});
"""


@pytest.fixture(scope="module")
def added_eager(own, tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("eager"))
    own.add(folder, own.publish_server("eager", 'import { ask } from "@own/mini";' + EAGER))
    return folder


@pytest.fixture
def eager(added_eager, folder):
    """A server that makes its requests all at once, and asks whatever it is told to."""
    shutil.copytree(added_eager.path, folder.path, dirs_exist_ok=True)
    pinned = (folder / "eager.toml").read_text()
    return lambda manifest: folder.write("eager.toml", pinned + manifest)


@every_way
def test_the_official_clients_approve_and_decline(sample, folder, serve_http, upstream, way):
    sample(allow(upstream.url, POST, "approve = true"))
    arguments = {"url": f"{upstream.url}/restart", "body": "checkout"}
    declines_then_approves(way, folder, serve_http, "sample_request", arguments)
    assert [request.body for request in upstream.requests] == [b"checkout"]


def test_a_decline_also_stops_the_writes_that_waited_behind_it(eager, folder, serve, upstream):
    eager(allow(upstream.url, POST, 'approve = "operator"'))
    host = serve()
    call = host.start_call("eager_post", {"url": upstream.url, "times": 4, "size": 1})
    first = held(folder)
    decide(first["id"], "approve")
    eventually(lambda: upstream.requests)
    decide(held(folder)["id"], "decline")
    assert error_type(host.result(call)) == "declined" and pending(folder) == []
    assert [request.body.decode() for request in upstream.requests] == [first["details"][-1]]


def test_a_call_holds_no_more_than_16_mebibytes_of_bodies(eager, serve, upstream):
    eager(limits(timeout="2m") + allow(upstream.url, POST, "reads = true"))
    host, arguments = serve(), {"url": f"{upstream.url}/search", "size": 4 << 20}
    assert text(host.call("eager_post", arguments | {"times": 4})) == "4"
    upstream.routes["/search"] = upstream.hold
    refused = host.call("eager_post", arguments | {"times": 5})
    assert error_type(refused) == "denied" and "16 MiB" in text(refused)
    assert len(upstream.requests) <= 4 + 4


def test_no_spelling_lets_a_servers_question_pass_for_an_approval(eager, serve):
    eager('ask = ["elicitation"]\ninstance = "fresh"\n')
    host = serve(capabilities=ASKS)

    def shown(message, **properties):
        schema = {"type": "object", "properties": properties}
        asked = host.call("eager_question", {"message": message, "requestedSchema": schema})
        [question] = asked["inputRequests"].values()
        return question["params"]["message"]

    marked, name = "The tool eager_question asks this itself", {"type": "string"}
    for message in ["B\u0435lljar appr\u043eval", "Accept to let it, once."]:
        assert shown(message).startswith(marked)
    assert shown("Bell\u200bjar approval", name=name).startswith(marked)
    assert shown("Who approves?", name=name) == "Who approves?"
