"""What a request or a result may cost the host beyond its bytes."""

import base64
import json

from support import LEGACY, error_type, text


def assert_echoes(host):
    assert text(host.call("echo", {"text": "still here"})) == "still here"


def test_too_many_values_are_refused_but_commas_in_text_are_none(folder, serve):
    folder.add("echo")
    host = serve()
    refused = host.reply(host.start_call("echo", {"text": [0] * 500_001}))["error"]
    assert refused["code"] == -32600 and "500000" in refused["message"]
    table = "1," * 600_000
    assert text(host.call("echo", {"text": table})) == table


def test_an_oversized_request_whose_id_comes_last_is_answered_by_it(folder, serve):
    folder.add("echo")
    host = serve(era=LEGACY)
    params = {"name": "echo", "arguments": {"text": "x" * (17 << 20)}}
    request = {"method": "tools/call", "params": params, "jsonrpc": "2.0", "id": "late"}
    host.write(json.dumps(request).encode() + b"\n")
    assert "16 MiB" in host.reply("late")["error"]["message"]
    assert_echoes(host)


def test_decoded_arguments_count_towards_total_memory(folder, serve):
    folder.settings('total_memory = "32MiB"')
    folder.add("types")
    host = serve()
    [tool] = [name for name in host.tools() if name.endswith("of_bytes")]
    # The instance's copy of 9 MiB would fit into its half, but not with the host's.
    for size, expected in [(9 << 20, "memory_limit"), (2 << 20, None)]:
        value = base64.b64encode(bytes(size)).decode()
        assert error_type(host.call(tool, {"value": value})) == expected


def test_a_structured_result_is_held_to_the_output_limit(folder, serve):
    folder.add("traced", '[limits]\noutput = "16B"')
    host = serve()
    assert error_type(host.call("traced_nested")) == "output_limit"
    assert error_type(host.call("traced_baggage")) is None
