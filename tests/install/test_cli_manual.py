"""docs/cli.md and `--help` agree, and the page's client snippets start a host."""

import json
import re
from pathlib import Path

import pytest
from install_checks import ONE, succeeded
from support import BELLJAR, ROOT, Folder, belljar, run
from support.protocol import modern_meta

PAGE = (ROOT / "docs/cli.md").read_text()
COMMANDS = re.findall(r"(?m)^\| \[`belljar (\w+)", PAGE)
SNIPPETS = [json.loads(text) for text in re.findall(r"(?s)```json\n(.*?)```", PAGE)]


def test_every_command_is_on_the_page() -> None:
    listed = succeeded(belljar("--help")).split("Commands:")[1].split("Options:")[0]
    assert set(re.findall(r"(?m)^  (\w+)", listed)) == {*COMMANDS, "help"}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_the_page_has_each_option(command: str) -> None:
    usage, examples = succeeded(belljar(command, "--help")).split("Examples:")
    assert f"belljar {command}" in examples
    options = re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", usage)
    assert [option for option in options if option not in PAGE] == []
    assert set(re.findall(r"--[\w-]+", examples)) <= set(options)


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: next(iter(snippet)))
def test_a_client_snippet_serves_from_any_folder(
    snippet: dict[str, dict], folder: Folder, tmp_path_factory: pytest.TempPathFactory
) -> None:
    [servers] = snippet.values()
    *arguments, tools = servers["belljar"]["args"]
    assert Path(servers["belljar"]["command"]).is_absolute()
    assert Path(tools).is_absolute()
    folder.write("counter.wasm", ONE)
    ask = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": modern_meta()}}
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    served = belljar(*arguments, folder.path, input=json.dumps(ask) + "\n", cwd=elsewhere)
    assert "counter_run" in succeeded(served)


def test_bash_completes_a_command() -> None:
    script = """
        eval "$("$0" completions bash)"
        COMP_WORDS=(belljar insp) COMP_CWORD=1
        _belljar belljar insp belljar
        echo "${COMPREPLY[@]}"
    """
    assert succeeded(run("bash", "-c", script, BELLJAR)) == "inspect\n"


@pytest.mark.parametrize("arguments", [[], ["add"], ["new", "x", "--lang", "cobol"]])
def test_a_wrong_command_line_exits_with_2(arguments: list[str]) -> None:
    assert belljar(*arguments).returncode == 2
