"""Named callers: their tokens, what they may use, their sessions and the audit log."""

import hashlib

import pytest
from http_client import ALICE, BOB, Client, callers
from http_fixture import add_conformance
from support import ERAS, LEGACY, belljar, component, error_type, eventually, text

UNSAMPLED = {"traceparent": f"00-{'c' * 32}-{'c' * 16}-00"}


def test_only_a_whole_token_gets_in(folder, serve_http):
    folder.add("echo")
    folder.settings(callers())
    host = serve_http()
    for missing in [None, "Bearer", f"Basic {ALICE}", ALICE]:
        answer = Client(host.base).echo(headers={"Authorization": missing})
        assert answer.status == 401
        assert answer.headers["WWW-Authenticate"] == 'Bearer realm="belljar"'
    for wrong in [ALICE[:-1], ALICE + "0", ALICE.upper()]:
        answer = Client(host.base, wrong).echo()
        assert answer.status == 401
        assert 'error="invalid_token"' in answer.headers["WWW-Authenticate"]
    assert text(Client(host.base).echo(headers={"Authorization": f"bearer {BOB}"}).result) == "hi"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ('[callers.a]\ntoken = "hunter2"', "at least 16"),
        (callers().replace(BOB, ALICE), "same token"),
        (callers('tool = ["echo"]'), "tool"),
        ('[http]\nallowed_hosts = ["https://mcp.example.com"]', "allowed_hosts"),
        ('[http]\nallowed_origins = ["app.example.com"]', "allowed_origins"),
    ],
)
def test_mistaken_settings_refuse_to_start_and_show_no_token(folder, settings, complaint):
    folder.settings(settings)
    refused = belljar("serve", folder.path, "--http", "0")
    assert refused.returncode != 0
    assert complaint in refused.stderr
    assert "hunter2" not in refused.stderr and ALICE not in refused.stderr


def test_tokens_change_without_a_restart_but_cannot_all_go(folder, serve_http, tmp_path):
    folder.add("echo")
    secret = tmp_path / "token"
    secret.write_text("first-0123456789abcdef\n")
    carol = f'[callers.carol]\ntoken = "${{file:{secret}}}"\n'
    folder.settings(callers() + carol)
    host = serve_http()

    def status(token):
        return Client(host.base, token).echo().status

    assert status("first-0123456789abcdef") == status(ALICE) == 200
    secret.write_text("second-0123456789abcdef\n")
    eventually(lambda: status("second-0123456789abcdef") == 200)
    assert status("first-0123456789abcdef") == 401

    folder.settings(carol)
    eventually(lambda: status(ALICE) == 401)
    folder.settings("")
    host.says("authentication")
    assert status(None) == 401


@pytest.mark.parametrize("era", ERAS)
def test_a_caller_neither_sees_nor_calls_the_rest(folder, serve_http, era):
    folder.add("echo")
    add_conformance(folder)
    folder.settings(callers(bob='tools = ["ec*"]'))
    host = serve_http()
    alice, bob = (Client(host.base, token).speaking(era) for token in (ALICE, BOB))

    assert bob.names() == ["echo"]
    assert bob.names("prompts") == bob.names("resources") == []
    assert bob.request("resources/templates/list").result["resourceTemplates"] == []
    assert text(bob.echo().result) == "hi"
    prompt = {"type": "ref/prompt", "name": "test_prompt_with_arguments"}
    for method, params in [
        ("tools/call", {"name": "test_simple_text"}),
        ("prompts/get", {"name": "test_simple_prompt"}),
        ("resources/read", {"uri": "test://static-text"}),
        ("resources/read", {"uri": "test://template/1/data"}),
        ("completion/complete", {"ref": prompt, "argument": {"name": "arg1", "value": ""}}),
    ]:
        assert alice.request(method, params).result
        assert bob.request(method, params).error["code"] in (-32602, -32002)
    without_its_header = bob.call("test_header_parameter", {"region": "eu"})
    assert without_its_header.error["code"] == -32602
    assert "test_simple_text" not in bob.call("test_simple_tex").error["message"]


@pytest.mark.parametrize("era", ERAS)
def test_a_rate_is_one_caller_s_and_outlasts_connections_and_reloads(folder, serve_http, era):
    folder.add("echo")
    folder.settings(callers(bob='rate = "2/h"'))
    host = serve_http()

    def echo(token):
        return Client(host.base, token).speaking(era).echo()

    assert [error_type(echo(BOB).result) for _ in range(3)] == [None, None, "rate_limited"]
    assert error_type(echo(ALICE).result) is None

    folder.settings(callers(alice="tools = []", bob='rate = "2/h"'))
    eventually(lambda: Client(host.base, ALICE).names() == [])
    refused = echo(BOB)
    assert error_type(refused.result) == "rate_limited"
    assert 1 < int(refused.headers["Retry-After"]) <= 3600


def test_a_session_belongs_to_the_caller_that_opened_it(folder, serve_http):
    folder.add("echo")
    folder.settings(callers())
    host = serve_http()
    alice, bob = (Client(host.base, token).speaking(LEGACY) for token in (ALICE, BOB))
    borrowed = {"Mcp-Session-Id": alice.headers["Mcp-Session-Id"]}

    assert bob.echo(headers=borrowed).status == 404
    assert bob.http("GET", "/mcp", headers=borrowed).status == 404
    assert bob.http("DELETE", "/mcp", headers=borrowed).status == 404
    assert alice.echo(headers={"Authorization": None}).status == 401
    assert text(alice.echo().result) == "hi"

    assert alice.http("DELETE", "/mcp").status == 204
    assert alice.echo().status == 404


def test_request_state_is_bound_to_its_caller(folder, serve_http):
    add_conformance(folder)
    folder.settings(callers())
    host = serve_http()
    alice, bob = (Client(host.base, token, {"elicitation": {}}) for token in (ALICE, BOB))
    tool = "test_input_required_result_request_state"
    again = {
        "requestState": alice.call(tool).result["requestState"],
        "inputResponses": {"confirm": {"action": "accept", "content": {"ok": True}}},
    }
    assert bob.call(tool, **again).error["code"] == -32602
    assert text(alice.call(tool, **again).result).startswith("state-ok")


def test_each_call_has_one_audit_record_and_no_token_leaks(folder, serve_http, upstream, otlp):
    folder.add("echo")
    folder.add("unruly", f'[[http]]\nallow = "{upstream.url}/open/"')
    folder.settings(callers(bob='rate = "1/h"'))
    host = serve_http(env=otlp.env | {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"})
    alice, bob = Client(host.base, ALICE), Client(host.base, BOB)
    alice.echo(_meta=UNSAMPLED)
    alice.call("unruly_drain", {"url": f"{upstream.url}/open/"})
    alice.call("unruly_drain", {"url": f"{upstream.url}/closed/"})
    bob.echo()
    bob.echo()
    assert host.terminate() == 0

    audit = [log["attributes"] for log in otlp.logs() if log["event_name"] == "belljar.audit"]
    assert [(a["enduser.id"], a["gen_ai.tool.name"], a["belljar.outcome"]) for a in audit] == [
        ("alice", "echo", "ok"),
        ("alice", "unruly_drain", "ok"),
        ("alice", "unruly_drain", "denied"),
        ("bob", "echo", "ok"),
        ("bob", "echo", "rate_limited"),
    ]
    assert hashlib.sha256(component("echo").read_bytes()).hexdigest() in audit[0]["belljar.digest"]
    assert audit[2]["belljar.denials"] and not audit[1].get("belljar.denials")

    calls = [span for span in otlp.spans() if span["name"].startswith("tools/call")]
    assert sorted(span["attributes"]["enduser.id"] for span in calls) == ["alice"] * 2 + ["bob"] * 2
    [fetched] = upstream.requests
    everything = otlp.exported() + host.stderr.encode() + fetched.headers.as_bytes()
    assert ALICE.encode() not in everything and BOB.encode() not in everything


def test_metrics_are_kept_from_a_restricted_caller_but_not_from_a_scraper(folder, serve_http):
    folder.add("echo")
    folder.settings(callers(alice='tools = ["/metrics"]', bob='tools = ["echo", "*s"]'))
    host = serve_http()
    scraper, bob = Client(host.base, ALICE), Client(host.base, BOB)

    assert text(bob.echo().result) == "hi"
    refused = bob.http("GET", "/metrics")
    assert refused.status == 403 and '"/metrics"' in refused.error["message"]
    assert b'"echo"' in scraper.http("GET", "/metrics").body
    assert scraper.names() == [] and scraper.echo().error["code"] == -32602
