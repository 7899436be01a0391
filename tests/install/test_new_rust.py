"""The code in docs/rust.md, in one new project."""

import shutil

import pytest
from install_projects import Project, shown_code
from support import BELLJAR, Folder, Reply, Session, text, upstream_server
from support.unruly import allow


@pytest.fixture(scope="module")
def api():
    with upstream_server() as server:
        yield server


@pytest.fixture(scope="module")
def project(tmp_path_factory, api):
    made = Project.new(BELLJAR.parent, tmp_path_factory.mktemp("manual"), "rust", "manual")
    first, *others, tests = shown_code("rust.md", "rust")
    modules = [f"mod part_{at} {{\n{code}}}\n" for at, code in enumerate(others)]
    code = "".join([first, tests, *modules]).replace("https://api.example.com", api.url)
    (made.path / "src/lib.rs").write_text(code)
    made.build()
    return made


@pytest.fixture(scope="module")
def host(project, api):
    folder = Folder(project.path.parent / "tools")
    folder.write("manual.toml", 'ask = ["elicitation"]\n' + allow(f"{api.url}/"))
    shutil.copy(project.path / "target/wasm32-wasip2/release/manual.wasm", folder)
    with Session(folder, capabilities={"elicitation": {}}) as session:
        yield session


def test_its_test_passes(project):
    assert "1 passed" in project.shell("cargo test")


def test_the_tool_makes_its_request(host, api):
    api.routes["/v1/cities/Oslo"] = Reply('{"highs": [4.5]}')
    assert host.call("manual_forecast", {"city": "Oslo"})["structuredContent"] == {"highs": [4.5]}
    assert host.call("manual_forecast", {"city": "Oslo", "days": 8})["isError"]


def test_the_prompt_completion_and_resource_answer(host):
    def ask(method, **params):
        return host.result(host.start(method, params))

    [message] = ask("prompts/get", name="manual_triage", arguments={"service": "cart"})["messages"]
    assert message["content"]["text"] == "Look at the last 15 minutes of cart."
    prompt, typed = {"type": "ref/prompt", "name": "manual_triage"}, {"name": "service"}
    completed = ask("completion/complete", ref=prompt, argument=typed | {"value": "ch"})
    assert completed["completion"]["values"] == ["checkout"]
    assert ask("resources/read", uri="oncall://sre")["contents"][0]["text"] == "Page #sre-oncall."


def test_the_question_is_asked(host):
    state = host.call("manual_restart")["requestState"]
    answer = {"inputResponses": {"confirm": {"action": "accept"}}, "requestState": state}
    restarted = host.result(host.start("tools/call", {"name": "manual_restart"} | answer))
    assert text(restarted) == "Restarted."
