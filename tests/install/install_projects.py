"""Projects from `belljar new`, built once a run, and the steps that a newcomer takes with them."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from install_checks import contents, succeeded
from support import BELLJAR, ROOT, Reply, Request, Upstream, run

LANGUAGES = ["rust", "python", "js"]
NAME = "my-tool"
BUILD_SECONDS = 3600
# Shared, so that the SDK's dependencies are compiled once.
CARGO_TARGET = ROOT / "target/new-projects"


@dataclass
class Project:
    path: Path
    written: dict[str, bytes]
    """The files as `new` left them."""
    printed: list[str]
    """The commands that `new` printed: build, add, call and dev."""

    @classmethod
    def new(cls, programs: Path, parent: Path, language: str, name: str = NAME) -> "Project":
        said = succeeded(run(programs / "belljar", "new", name, "--lang", language, cwd=parent))
        printed = [line.strip() for line in said.splitlines() if line.startswith("  ")]
        made = cls(parent / name, contents(parent / name), printed)
        if language == "rust":
            CARGO_TARGET.mkdir(exist_ok=True)
            (made.path / "target").symlink_to(CARGO_TARGET)
        return made

    def shell(self, command: str, **env: str) -> str:
        # A JavaScript project's build runs `belljar`.
        variables = {"PATH": f"{BELLJAR.parent}:{os.environ['PATH']}"} | env
        variables |= {"CARGO_TARGET_DIR": str(CARGO_TARGET)}
        outcome = run("sh", "-c", command, cwd=self.path, env=variables, timeout=BUILD_SECONDS)
        return succeeded(outcome) + outcome.stderr

    def beside(self, command: str, **env: str) -> str:
        """Runs it where `new` was run."""
        return self.shell(f"cd .. || exit; {command}", **env)

    def build(self) -> None:
        self.beside(self.printed[0])


def shown_code(page: str, language: str) -> list[str]:
    """Each block of that language on a page of the manual."""
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text())


def first_trace(project: Project, path: str) -> str:
    """Runs the printed `add` and `call --trace`, with the `belljar` that `path` finds."""
    project.beside("rm -rf tools")
    project.beside(project.printed[1], PATH=path)
    return project.beside(project.printed[2], PATH=path)


def agent_answer(project: Project, path: str, model: Upstream) -> str:
    """Has `sre-copilot` ask a model that calls the project's tool and repeats what it said."""

    def complete(request: Request) -> Reply:
        last = json.loads(request.body)["messages"][-1]
        function = {"name": "my_tool_greet", "arguments": '{"name": "Grace"}'}
        call = {"id": "call-1", "type": "function", "function": function}
        if last["role"] == "tool":
            message, reason = {"content": f"It said: {last['content']}"}, "stop"
        else:
            message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
        choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
        usage = {"prompt_tokens": 10, "completion_tokens": 5}
        body = {"id": "1", "model": "scripted", "choices": [choice], "usage": usage}
        return Reply(json.dumps(body), headers={"Content-Type": "application/json"})

    model.routes["/v1/chat/completions"] = complete
    return project.beside(
        "sre-copilot ask 'Greet Grace.' --tools tools",
        PATH=path,
        LLM_MODE="openai",
        LLM_MODEL="scripted",
        LLM_BASE_URL=f"{model.url}/v1",
        OPENAI_API_KEY="unused",
    )
