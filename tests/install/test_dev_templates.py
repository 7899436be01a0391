"""`belljar dev`, as `belljar new` prints it, on a project in each language."""

import shlex

import pytest
from install_projects import BUILD_SECONDS, LANGUAGES, Project
from support import BELLJAR, Reply, eventually
from support.dev import Dev

SOURCES = {"rust": "src/lib.rs", "python": "app.py", "js": "tools.ts"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_error_is_shown_and_the_mended_tool_served(language, tmp_path, upstream):
    project = Project.new(BELLJAR.parent, tmp_path, language, "on-save")
    source = project.path / SOURCES[language]
    written = source.read_text()
    source.write_text(written + "\n)(\n")
    upstream.routes["/user"] = Reply('{"login": "ada"}')
    _, command, *arguments = shlex.split(project.printed[3])
    assert command == "dev"

    with Dev(*arguments, cwd=tmp_path, env={"GITHUB_API_URL": upstream.url}) as dev:
        assert SOURCES[language] in dev.next_build(BUILD_SECONDS)["output"]
        source.write_text(written.replace("Hello, ", "Howdy, "))
        assert dev.next_build(BUILD_SECONDS)["state"] == "built"
        eventually(lambda: "Howdy, Ada!" in dev.call("on_save_greet", {"name": "Ada"}))
        assert "ada" in dev.call("on_save_whoami")
        assert dev.printed[dev.seen + 1 :] == []
