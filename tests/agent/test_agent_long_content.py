"""Captured messages stay JSON, however long they were."""

import json

from agent_support import CAPTURE, Trace, ask, call


def test_long_messages_are_clipped_in_their_parts(folder, otlp):
    folder.add("echo")
    question = call("echo", text='a "long" line, ' * 400)
    report = ask(question, "--tools", folder, env=otlp.env | CAPTURE)
    chats = Trace(otlp, report["trace_id"]).chats
    assert len(chats) == 2
    for chat in chats:
        for key in ["gen_ai.input.messages", "gen_ai.output.messages"]:
            captured = chat["attributes"][key]
            [message] = json.loads(captured)
            assert len(captured) <= 1000 and message["parts"][0]["type"]
    assert "…" in chats[0]["attributes"]["gen_ai.input.messages"]
