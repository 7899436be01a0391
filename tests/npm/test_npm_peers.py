"""What an npm server asks of its client, what it lists and completes, and its requests over TLS."""

import json
import shutil

import pytest
from support import ERAS, MODERN, Folder, Reply, text, upstream_server
from support.certificates import Certificates
from support.unruly import allow

CODE = """
import https from "node:https";
import { text as read } from "node:stream/consumers";
import { ask, notify } from "@own/mini";

const get = (url, options) =>
  new Promise((resolve, reject) => https.get(url, options, resolve).on("error", reject));
const prompts = [{ name: "greet", arguments: [{ name: "id" }] }];
const tools = {
  grow: () => (notify("notifications/tools/list_changed"), text("grown")),
  async question({ method, params }) {
    const { result, error } = await ask(method, params);
    return text(result ?? error);
  },
  fetch: async ({ url }) => text(await (await fetch(url)).text()),
  get: async ({ url }) => text(await read(await get(url, {}))),
  careless: async ({ url }) => text(await read(await get(url, { rejectUnauthorized: false }))),
};
serve(tools, {
  capabilities: { tools: {}, prompts: {}, resources: {}, completions: {} },
  methods: {
    "prompts/list": () => ({ prompts }),
    "resources/list"() {
      if (prompts.length === 1) {
        prompts.push({ name: "late" });
        notify("notifications/prompts/list_changed");
      }
      return { resources: [] };
    },
    "resources/templates/list": () => ({
      resourceTemplates: [{ uriTemplate: "peers://{id}", name: "note" }],
    }),
    "completion/complete": ({ ref, argument, context }) => ({
      completion: { values: [ref.name ?? ref.uri, argument.value, context.arguments.team] },
    }),
  },
});
"""
SAID = {"type": "text", "text": "Hi"}
QUESTIONS = {
    "sampling": (
        "sampling/createMessage",
        {"messages": [{"role": "user", "content": SAID}], "maxTokens": 5},
        {"role": "assistant", "model": "m", "content": SAID},
    ),
    "roots": ("roots/list", {}, {"roots": [{"uri": "file:///work", "name": "work"}]}),
}


@pytest.fixture(scope="module")
def added(own, tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("peers"))
    own.add(folder, own.publish_server("peers", CODE))
    return folder


@pytest.fixture
def start(added, folder, serve):
    shutil.copytree(added.path, folder.path, dirs_exist_ok=True)

    def under(manifest="", **options):
        folder.write("peers.toml", (added / "peers.toml").read_text() + manifest)
        return serve(**options)

    return under


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("kind", QUESTIONS)
def test_sampling_and_roots_pass_only_under_ask(start, kind, era):
    method, params, answer = QUESTIONS[kind]
    arguments = {"method": method, "params": params}
    options = {"era": era, "capabilities": {kind: {}}}
    refusing = start(**options)
    assert "denied" in text(refusing.call("peers_question", arguments))
    assert not refusing.heard(method)

    session = start('ask = ["sampling", "roots"]\n', **options)
    call = session.start_call("peers_question", arguments)
    if era == MODERN:
        asked = session.result(call)
        [(key, question)] = asked["inputRequests"].items()
        retry = {"requestState": asked["requestState"], "inputResponses": {key: answer}}
        call = session.start(
            "tools/call", {"name": "peers_question", "arguments": arguments} | retry
        )
    else:
        question = session.hear(method)
        session.send({"id": question["id"], "result": answer})
    assert question["method"] == method and question.get("params", {}).items() >= params.items()
    assert json.loads(text(session.result(call))) == answer


def test_completions_pass_under_the_servers_own_names(start):
    session = start()
    typed = {"argument": {"name": "id", "value": "a"}, "context": {"arguments": {"team": "sre"}}}
    for ref, own_name in [
        ({"type": "ref/prompt", "name": "peers_greet"}, "greet"),
        ({"type": "ref/resource", "uri": "peers://{id}"}, "peers://{id}"),
    ]:
        completed = session.request("completion/complete", {"ref": ref} | typed)["result"]
        assert completed["completion"]["values"] == [own_name, "a", "sre"]


def test_a_list_that_changes_is_fetched_again_at_start_up_and_reported_later(start, folder):
    listed = start().request("prompts/list")["result"]["prompts"]
    assert {it["name"] for it in listed} == {"peers_greet", "peers_late"}
    assert "has changed its lists" in folder.call("peers_grow", {}, "--trace").stdout
    quiet = folder.call("peers_question", {"method": "ping"}, "--trace")
    assert quiet.returncode == 0 and "has changed" not in quiet.stdout


def test_https_trusts_the_hosts_roots_whatever_the_server_asks(start, tmp_path):
    certificates = Certificates(tmp_path)
    with upstream_server(certificates.server()) as secure:
        secure.routes["/"] = Reply("Secure.")
        arguments, tools = {"url": f"{secure.url}/"}, ["peers_fetch", "peers_get", "peers_careless"]
        wary = start(allow(secure.url))
        assert all(wary.call(tool, arguments)["isError"] for tool in tools)
        assert "EPROTO" in text(wary.call("peers_get", arguments))
        assert secure.requests == []
        trusting = start(allow(secure.url), env={"SSL_CERT_FILE": certificates.authority})
        assert {text(trusting.call(tool, arguments)) for tool in tools} == {"Secure."}
