"""One caller, or a broken settings file, does not shut out or let in another."""

import json
import os
import re
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from http_client import ALICE, BOB, Client, callers, ready
from support import LEGACY, error_type, eventually
from support.unruly import allow, limits
from support.usage import MIB, allocated, children

NEW = "rotated-0123456789abcdef"


def metric(host, name, token=None):
    page = Client(host.base, token).http("GET", "/metrics").body.decode()
    return float(re.search(rf"^{name}(?:{{.*}})? (\S+)$", page, re.M)[1])


def status(host, token):
    return Client(host.base, token).request("tools/list").status


def test_callers_take_turns_in_a_queue(folder, serve_http, upstream):
    folder.add("unruly", allow(upstream.url) + limits(concurrency=1, timeout="10m"))
    folder.settings(callers())
    upstream.routes["/held"] = upstream.hold
    host = ready(serve_http())

    def send(token, path):
        client = Client(host.base, token)
        client.send(
            "tools/call", {"name": "unruly_drain", "arguments": {"url": upstream.url + path}}
        )
        return client

    clients = [send(ALICE, "/held")]
    eventually(lambda: upstream.requests)
    clients += [send(ALICE, "/alice") for _ in range(200)] + [send(BOB, "/bob") for _ in range(4)]
    time.sleep(1)
    upstream.released.set()
    assert {error_type(client.finish().result) for client in clients} == {None}
    assert [request.path for request in upstream.requests[:100]].count("/bob") == 4


def test_unread_results_count_against_total_memory_and_are_given_back(folder, serve_http):
    folder.add("unruly", limits(output="16MiB"))
    folder.add("echo")
    folder.settings('total_memory = "256MiB"')
    host = ready(serve_http())
    before, clients = allocated(host), [Client(host.base) for _ in range(60)]
    for client in clients:
        client.send("tools/call", {"name": "unruly_output", "arguments": {"bytes": 10 * MIB}})
    eventually(lambda: metric(host, "belljar_memory_usage_bytes") > 64 * MIB)
    time.sleep(2)
    assert error_type(Client(host.base).echo().result) is None
    assert allocated(host) < before + 256 * MIB
    for client in clients:
        client.close()
    eventually(lambda: metric(host, "belljar_memory_usage_bytes") == 0)
    eventually(lambda: allocated(host) < before + 64 * MIB)


def test_a_callers_tools_do_not_lapse_while_the_settings_are_rewritten(folder, serve_http):
    folder.add("echo")
    folder.add("unruly")
    whole = callers(bob='tools = ["echo"]')
    path = folder.settings(whole)
    host = ready(serve_http())
    for _ in range(15):
        path.write_text(whole[: whole.rindex("tools")])
        time.sleep(0.1)
        assert Client(host.base, BOB).names() == ["echo"]
    eventually(lambda: "unruly_ping" in Client(host.base, BOB).names())


def test_a_deleted_token_shuts_out_its_caller_and_holds_up_nothing_else(folder, serve_http):
    token = folder.write("alice.token", ALICE)
    settings = callers().replace(ALICE, "${file:alice.token}")
    folder.settings(settings)
    host = ready(serve_http())
    assert (status(host, ALICE), metric(host, "belljar_settings_failing", BOB)) == (200, 0)

    token.unlink()
    eventually(lambda: status(host, ALICE) == 401)
    host.says("callers.alice.token", "alice.token")
    folder.settings(settings.replace(BOB, NEW))
    eventually(lambda: (status(host, BOB), status(host, NEW)) == (401, 200))
    assert metric(host, "belljar_settings_failing", NEW) == 1

    folder.write("alice.token", ALICE)
    eventually(lambda: status(host, ALICE) == 200)
    eventually(lambda: metric(host, "belljar_settings_failing", NEW) == 0)


def test_a_token_can_be_withdrawn_while_the_settings_are_broken(folder, serve_http):
    folder.write("alice.token", ALICE)
    folder.settings('[callers.alice]\ntoken = "${file:alice.token}"')
    host = ready(serve_http())
    folder.settings("[callers")
    host.says("last good settings")
    folder.write("alice.token", NEW)
    eventually(lambda: (status(host, ALICE), status(host, NEW)) == (401, 200))
    (folder / "alice.token").unlink()
    eventually(lambda: status(host, NEW) == 401)
    assert status(host, None) == 401


def test_a_reload_that_runs_out_of_descriptors_is_repeated(folder, serve_http):
    folder.settings(callers())
    host = ready(serve_http())
    usual = resource.prlimit(host.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(host.process.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    folder.settings(callers().replace(BOB, NEW))
    host.says("Too many open files")
    resource.prlimit(host.process.pid, resource.RLIMIT_NOFILE, usual)
    eventually(lambda: (status(host, BOB), status(host, NEW)) == (401, 200))


def test_the_longest_idle_session_gives_way(folder, serve_http):
    folder.add("echo")
    folder.settings(f"{callers()}[http]\nmax_sessions = 8")
    host = ready(serve_http())
    bob, listening, used, idle = (
        Client(host.base, it).speaking(LEGACY) for it in [BOB] + [ALICE] * 3
    )
    with listening.listen():
        for _ in range(20):
            assert used.echo().status == 200
            assert Client(host.base, ALICE).speaking(LEGACY).echo().status == 200
        assert [it.echo().status for it in [bob, used, idle]] == [200, 200, 404]
        again = Client(host.base, ALICE)
        assert again.echo(headers=listening.headers).status != 404
        assert metric(host, "belljar_http_sessions", BOB) == 5


def test_wrong_tokens_are_all_counted_and_some_logged(folder, serve_http, otlp):
    folder.settings(callers())
    host = ready(serve_http(env=otlp.env))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: status(host, NEW), range(100))) == {401}
    assert metric(host, "belljar_auth_failures_total", BOB) == 100
    assert host.terminate() == 0
    logs = [
        it for it in otlp.logs() if it["attributes"].get("belljar.outcome") == "unauthenticated"
    ]
    assert 1 <= len(logs) < 30 and NEW not in json.dumps(logs) + host.stderr


def test_a_host_whose_compilers_are_killed_is_not_ready_until_one_ends(
    folder, serve_http, tmp_path
):
    folder.add("unruly")
    host = serve_http(env={"BELLJAR_CACHE_DIR": tmp_path / "cache"})
    while "compiler was killed" not in host.stderr:
        for compiler in children(host):
            with suppress(ProcessLookupError):
                os.kill(compiler, signal.SIGKILL)
        time.sleep(0.01)
    assert Client(host.base).http("GET", "/readyz").status == 503
    assert error_type(Client(ready(host).base).call("unruly_ping").result) is None
