"""`request_memory` counts what requests hold, for as long as they hold it."""

from http_client import ALICE, BOB, Client, callers, ready
from support import LEGACY, eventually, text


def test_a_session_s_call_is_counted_after_its_client_hangs_up(folder, serve_http, upstream):
    folder.add("echo")
    folder.add("unruly", f'[[http]]\nallow = "{upstream.url}/"')
    upstream.routes["/held"] = upstream.hold
    folder.settings(f'{callers()}[http]\nrequest_memory = "2MiB"')
    host = ready(serve_http())
    alice, padding = Client(host.base, ALICE).speaking(LEGACY), "x" * 600_000

    def status(token):
        return Client(host.base, token).echo(padding).status

    call = {"name": "unruly_drain", "arguments": {"url": f"{upstream.url}/held"}}
    alice.send("tools/call", call | {"_meta": {"padding": padding}})
    eventually(lambda: upstream.requests)
    alice.close()
    assert [(status(BOB), status(ALICE)) for _ in range(5)] == [(200, 503)] * 5

    upstream.released.set()
    eventually(lambda: status(ALICE) == 200)


def test_a_request_counts_as_what_it_takes_when_parsed(folder, serve_http):
    folder.add("echo")
    folder.settings(f'{callers()}[http]\nrequest_memory = "2MiB"')
    host = ready(serve_http())
    listener, values = Client(host.base, ALICE), {"padding": [0] * 5000}
    listener.send("subscriptions/listen", {"notifications": {}, "_meta": values})
    with listener.connection.getresponse() as stream:
        assert stream.status == 200
        assert Client(host.base, ALICE).echo(_meta=values).status == 503
        assert Client(host.base, ALICE).echo().status == 200


def test_the_heaviest_legal_request_fits_and_one_of_more_values_is_refused(folder, serve_http):
    folder.add("echo")
    folder.settings(callers())
    host = ready(serve_http())
    listener, alice = Client(host.base, ALICE), Client(host.base, ALICE)
    with listener.listen():
        heaviest = {"values": [0] * 499_000, "text": "x" * (14 << 20)}
        assert text(alice.echo(_meta=heaviest).result) == "hi"
    refused = alice.echo(_meta={"values": [0] * 500_001})
    assert refused.status == 413
    assert "500000 JSON values" in refused.error["message"]
