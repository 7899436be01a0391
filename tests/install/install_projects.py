"""Projects from `belljar new`, built once a run, and the steps that a newcomer takes with them."""

import json
from dataclasses import dataclass
from pathlib import Path

from install_checks import contents, succeeded
from support import ROOT, Reply, Request, Upstream, run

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
    """The commands that `new` printed: cd, build, add and call."""

    @classmethod
    def new(cls, programs: Path, parent: Path, language: str) -> "Project":
        said = succeeded(run(programs / "belljar", "new", NAME, "--lang", language, cwd=parent))
        printed = [line.strip() for line in said.splitlines() if line.startswith("  ")]
        return cls(parent / NAME, contents(parent / NAME), printed)

    def shell(self, command: str, **env: str) -> str:
        variables = env | {"CARGO_TARGET_DIR": str(CARGO_TARGET)}
        outcome = run("sh", "-c", command, cwd=self.path, env=variables, timeout=BUILD_SECONDS)
        return succeeded(outcome) + outcome.stderr

    def build(self) -> None:
        CARGO_TARGET.mkdir(exist_ok=True)
        (self.path / "target").symlink_to(CARGO_TARGET)
        self.shell(self.printed[1])


def first_trace(project: Project, path: str) -> str:
    """Runs the printed `add` and `call --trace`, with the `belljar` that `path` finds."""
    project.shell("rm -rf tools")
    project.shell(project.printed[2], PATH=path)
    return project.shell(project.printed[3], PATH=path)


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
    return project.shell(
        "sre-copilot ask 'Greet Grace.' --tools tools",
        PATH=path,
        LLM_MODE="openai",
        LLM_MODEL="scripted",
        LLM_BASE_URL=f"{model.url}/v1",
        OPENAI_API_KEY="unused",
    )
