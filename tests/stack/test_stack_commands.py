"""`make up`, `down` and `smoke`, with the real Compose reading the files and no engine."""

import shutil
import socket

import pytest
from stack_checkout import PORT_VARIABLES, ROOT, Checkout

STACK = "observability/scripts/stack.sh"


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.ports = checkout.choose_ports()
    return checkout


def refusal(done):
    assert (done.returncode, done.stdout) == (1, "")
    (sentence,) = done.stderr.splitlines()
    return sentence


def test_up_waits_then_prints_the_chosen_ports(checkout):
    done = checkout.make("up")
    assert done.returncode == 0, done.stderr
    assert "up --build --detach --wait\n" in checkout.docker_calls()
    assert checkout.docker_calls().endswith("check.sh ready\n")
    for port in checkout.ports.values():
        assert f"http://127.0.0.1:{port}" in done.stdout
    assert "make loop" in done.stdout and "capture is on" in done.stdout
    assert "real tokens" not in done.stdout


def test_up_warns_that_a_live_model_costs_money(checkout):
    checkout.choose_ports("LLM_MODE=anthropic")
    assert "spends real tokens" in checkout.make("up").stdout


def test_tokens_are_private_and_last_until_down(checkout):
    def tokens():
        services = checkout.services()
        host, agent = (services[name]["environment"] for name in ["belljar", "agent"])
        assert host["BELLJAR_TOKEN"] == agent["MCP_TOKEN"] != agent["ASK_TOKEN"]
        assert len(host["OPERATOR_TOKEN"]) == 48 and host["OPERATOR_TOKEN"] not in str(agent)
        return host["BELLJAR_TOKEN"]

    printed = checkout.make("up").stdout
    first = tokens()
    assert len(first) == 48 and first not in printed
    folder = checkout.path / "observability/tokens"
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()]} == {0}
    checkout.make("up")
    assert tokens() == first
    assert checkout.make("down").returncode == 0
    assert "down --volumes" in checkout.docker_calls() and not folder.exists()
    checkout.make("up")
    assert tokens() != first


def test_no_docker_points_to_make_demo(checkout):
    programs = checkout.path / "bin"
    (programs / "docker").unlink()
    for program in ["bash", "dirname"]:
        (programs / program).symlink_to(shutil.which(program))
    sentence = refusal(checkout.run(STACK, "up", PATH=str(programs)))
    assert "Docker is not installed" in sentence and "make demo" in sentence


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"FAKE_COMPOSE_VERSION": "v2.9.0"}, "v2.9.0 is too old"),
        ({"FAKE_COMPOSE_VERSION": "2.23.3-desktop.2"}, "too old"),
        ({"FAKE_INFO_STATUS": "1"}, "engine does not answer"),
        ({"FAKE_UP_STATUS": "1"}, "docker compose logs"),
    ],
)
def test_trouble_with_docker_gets_one_sentence(checkout, env, cause):
    assert cause in refusal(checkout.run(STACK, "up", **env))


@pytest.mark.parametrize("variable", PORT_VARIABLES)
def test_a_taken_port_names_its_variable_unless_the_stack_holds_it(checkout, variable):
    port = checkout.ports[variable]
    with socket.create_server(("127.0.0.1", port)):
        sentence = refusal(checkout.run(STACK, "up"))
        assert str(port) in sentence and variable in sentence
        assert " up " not in checkout.docker_calls()
        assert checkout.run(STACK, "up", FAKE_CONTAINER="ours").returncode == 0


def test_scenarios_and_smoke_need_a_running_agent(checkout):
    assert "make up" in refusal(checkout.run(STACK, "smoke"))
    checkout.make("up")
    stopped = checkout.run(STACK, "is-up")
    assert (stopped.returncode, stopped.stdout, stopped.stderr) == (1, "", "")
    assert checkout.run(STACK, "is-up", FAKE_CONTAINER="ours").returncode == 0
    checkout.run(STACK, "scenario", "outage", "--duration", "1m", FAKE_CONTAINER="ours")
    assert checkout.docker_calls().endswith("/app/scripts/scenario.sh outage --duration 1m\n")


def test_a_scenario_target_uses_the_running_stack_and_builds_nothing(checkout):
    checkout.make("up")
    make = ["make", f"--file={ROOT}/Makefile", f"--include-dir={ROOT}"]
    done = checkout.run(*make, "outage", "ARGS=--duration 1m", FAKE_CONTAINER="ours")
    assert (done.returncode, done.stdout) == (0, "")
    assert checkout.docker_calls().endswith("scenario.sh outage --duration 1m\n")


def test_copying_tools_keeps_those_already_there(checkout):
    built, tools = checkout.path / "built", checkout.path / "tools"
    built.mkdir()
    for name in ["absent.wasm", "present.wasm"]:
        (built / name).write_text("built")
    (tools / "present.wasm").write_text("mine")
    done = checkout.run("observability/scripts/copy-tools.sh", "built", "demo/ops", "tools")
    assert done.returncode == 0 and (tools / "ops.openapi.json").exists()
    found = {path.name: path.read_text() for path in tools.glob("*.wasm")}
    assert found == {"absent.wasm": "built", "present.wasm": "mine"}
