"""A component built against the first release's `wit/` keeps working."""

from support import text


def test_each_of_its_interfaces_serves(folder, serve):
    folder.add("released")
    host = serve()
    assert host.tools()["released_greet"]["annotations"] == {"readOnlyHint": True}
    assert text(host.call("released_greet")) == "hello (false, None, None, [])"
    read = host.request("resources/read", {"uri": "released://note"})["result"]
    assert read["contents"][0]["text"] == "a note"
    prompt = host.request("prompts/get", {"name": "released_ask"})["result"]
    assert prompt["messages"][0]["content"]["text"] == "ask"
    reference = {"type": "ref/prompt", "name": "released_ask"}
    asked = {"ref": reference, "argument": {"name": "a", "value": "b"}}
    assert host.request("completion/complete", asked)["result"]["completion"]["values"] == ["b!"]
