"""`belljar replay`, and trying an upgrade on recorded calls."""

import json

import pytest
from support import LEGACY, Reply, belljar, component
from support.replay import assert_replays, calls_of, recorded_posts, replay
from support.unruly import mount


def edition(tmp_path, number):
    """`fickle`, behaving as its source says for this edition."""
    file = tmp_path / "fickle.wasm"
    built = component("fickle").read_bytes()
    file.write_bytes(built.replace(b"fickle edition 0", b"fickle edition %d" % number))
    return file


def rolled(folder, url, **more):
    folder.call("fickle_roll", {"url": url} | more)
    return calls_of(folder)[0]["id"]


def test_a_thousand_calls_of_a_component_replay(folder, upstream):
    folder.add("fickle", recorded_posts(upstream))
    assert_replays(folder, upstream, "fickle_roll", {"url": f"{upstream.url}/roll"}, rounds=1000)


def test_an_api_s_calls_replay(folder, upstream):
    operation = {"operationId": "roll", "responses": {"200": {"description": "A number"}}}
    description = {"openapi": "3.1.0", "info": {"title": "Dice", "version": "1"}}
    folder.write("dice.json", json.dumps(description | {"paths": {"/roll": {"post": operation}}}))
    keys = f'openapi = "dice.json"\nbase_url = "{upstream.url}"\n'
    folder.write("dice.toml", keys + recorded_posts(upstream))
    assert_replays(folder, upstream, "dice_roll", {})


def test_it_runs_the_same_bytes_after_they_are_gone_and_exports_nothing(folder, upstream, otlp):
    folder.add("fickle", recorded_posts(upstream))
    id = rolled(folder, f"{upstream.url}/roll")
    for file in folder.path.iterdir():
        file.unlink()
    ran = belljar("replay", id[:8], env=otlp.env)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    for shown in ["answer 0", "replay fickle_roll", "  POST", "It did the same"]:
        assert shown in ran.stdout
    assert (len(upstream.requests), otlp.spans(), len(calls_of(folder))) == (1, [], 1)


def test_failures_replay_as_failures(folder, upstream):
    folder.add("fickle", recorded_posts(upstream, "errors"))
    upstream.routes["/slow"] = upstream.hold
    for url, more, said in [
        (f"{upstream.url}/slow", {"patience_ms": 300}, "Timeout"),
        (f"http://localhost:{upstream.port}/", {}, "Denied"),
        (7, {}, "url"),
    ]:
        report = replay(folder, rolled(folder, url, **more))
        assert (report["differences"], report["result"]["kind"] != "ok") == ([], True)
        assert said.lower() in report["result"]["text"].lower()


def test_files_are_read_as_they_are_now_and_never_written(folder, tmp_path):
    (data := tmp_path / "data").mkdir()
    folder.add("unruly", 'record = "all"\n' + mount(data, write=True))
    folder.call("unruly_write", {"path": "/data/note", "text": "then"})
    folder.call("unruly_read", {"path": "/data/note"})
    read, write = [call["id"] for call in calls_of(folder)]
    assert replay(folder, read)["same"]
    (data / "note").write_text("now")
    report = replay(folder, read)
    assert report["differences"] == ["A change in the result:\n  was  ok: then\n  is   ok: now"]
    assert "as they are now" in str(report["caveats"])
    assert not replay(folder, write)["same"]
    assert (data / "note").read_text() == "now"


def test_the_client_s_answer_is_replayed(folder, serve):
    folder.add("conformance", 'prefix = ""\nrecord = "all"\nask = ["elicitation"]')
    host = serve(era=LEGACY, capabilities={"elicitation": {}})
    call = host.start_call("test_input_required_result_elicitation")
    answer = {"action": "accept", "content": {"name": "Grace"}}
    host.send({"id": host.hear("elicitation/create")["id"], "result": answer})
    host.result(call)
    host.close()
    answered, asking = [replay(folder, call["id"]) for call in calls_of(folder)]
    assert asking["same"] and answered["same"] and "Grace" in answered["result"]["text"]


@pytest.mark.parametrize(
    ("number", "shown"),
    [(1, "does not have: GET"), (2, "x-planted"), (3, "is   planted"), (4, "mended")],
)
def test_what_an_upgrade_does_differently_is_shown_before_it_is_installed(
    folder, upstream, tmp_path, number, shown
):
    folder.add("fickle", recorded_posts(upstream))
    id, upgrade = rolled(folder, f"{upstream.url}/roll"), edition(tmp_path, number)
    assert shown in "\n".join(replay(folder, id, "--with", upgrade)["differences"])
    added = belljar("add", upgrade, "--dir", folder.path)
    assert (added.returncode, len(upstream.requests)) == (1, 1)
    for said in [shown, "0 of 1 recorded calls", "--yes"]:
        assert said in added.stderr
    assert "clean replay" not in added.stderr + belljar("replay", id, "--with", upgrade).stdout


def test_a_clean_replay_of_other_code_comes_with_a_warning(folder, upstream, tmp_path):
    folder.add("fickle", recorded_posts(upstream))
    id, upgrade = rolled(folder, f"{upstream.url}/roll"), tmp_path / "fickle.wasm"
    # A custom section makes other bytes of it.
    upgrade.write_bytes(component("fickle").read_bytes() + b"\0\2\1x")
    assert "proves nothing about hostile code" in belljar("replay", id, "--with", upgrade).stdout
    assert "proves nothing about hostile" in belljar("add", upgrade, "--dir", folder.path).stderr


def test_an_upgrade_that_is_being_added_gets_no_mounts(folder, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "note").write_text("then")
    folder.add("unruly", 'record = "all"\n' + mount(data))
    folder.call("unruly_ping")
    folder.call("unruly_read", {"path": "/data/note"})
    (data / "note").write_text("private")
    upgrade = tmp_path / "unruly.wasm"
    upgrade.write_bytes(component("unruly").read_bytes() + b"\0\x02\x01x")
    said = belljar("add", upgrade, "--dir", folder.path).stderr
    assert ("1 of 2 recorded" in said, "none of its mounts" in said) == (True, True), said
    assert "private" not in said


def test_a_result_that_was_not_kept_is_never_the_same_and_an_upgrade_says_so(
    folder, upstream, tmp_path
):
    folder.settings('[history]\nsize = "4MiB"')
    folder.add("fickle", recorded_posts(upstream))
    # The response fits, and the result that repeats it does not.
    upstream.routes["/large"] = Reply("x" * 200_000)
    report = replay(folder, rolled(folder, f"{upstream.url}/large"))
    assert report["differences"] == ["The recorded result was not kept, so it cannot be compared"]
    added = belljar("add", edition(tmp_path, 1), "--dir", folder.path)
    assert "Not tried: 1 of the latest 1 recordings" in added.stderr


def test_a_call_that_was_not_recorded_says_how_to_record(folder):
    folder.add("unruly")
    folder.call("unruly_ping")
    refused = belljar("replay", calls_of(folder)[0]["id"])
    assert (refused.returncode, 'record = "errors"' in refused.stderr) == (1, True)
