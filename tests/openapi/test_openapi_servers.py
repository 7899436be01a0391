"""Real servers accept the requests that their own descriptions lead to."""

import base64
import json
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from urllib.request import ProxyHandler, build_opener

import pytest
from openapi_support import answer, assert_clients_take, free_port
from support import Process, belljar, eventually, run, text

GITEA = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


def wait_for(url):
    def answers():
        with suppress(OSError), build_opener(ProxyHandler({})).open(url) as response:
            return response.status

    eventually(answers)


def add_unattended(folder, description, base, *flags, **options):
    """Adds an API, and lets its writes through with nobody to approve them."""
    added = belljar(
        "add",
        f"openapi:{description}",
        "--base-url",
        base,
        "--name",
        "api",
        "--dir",
        folder.path,
        *flags,
        **options,
    )
    assert added.returncode == 0, added.stderr
    folder.write("api.toml", (folder / "api.toml").read_text().replace("approve = true", ""))


@pytest.fixture
def shop(folder, serve):
    port = free_port()
    command = [sys.executable, "-B", "-m", "uvicorn", "openapi_shop:app", "--port", str(port)]
    with Process([*command, "--no-access-log"], cwd=Path(__file__).parent):
        base = f"http://127.0.0.1:{port}"
        wait_for(f"{base}/openapi.json")
        add_unattended(folder, f"{base}/openapi.json", base)
        yield serve()


@pytest.fixture
def gitea(folder, serve, tmp_path):
    port, settings = free_port(), tmp_path / "app.ini"
    settings.write_text(GITEA.format(home=tmp_path, port=port))
    program, env = ["gitea", "--config", settings], {"HOME": tmp_path}
    user = ["--username", "ada", "--email", "ada@example.invalid", "--random-password"]
    run(*program, "migrate", env=env, check=True)
    made = run(
        *program,
        "admin",
        "user",
        "create",
        *user,
        "--must-change-password=false",
        "--access-token",
        env=env,
        check=True,
    )
    token = {"GITEA_TOKEN": made.stdout.split("successfully created... ")[1].split()[0]}
    with Process([*program, "web"], env, stdout=DEVNULL):
        origin = f"http://127.0.0.1:{port}"
        wait_for(f"{origin}/api/v1/version")
        header = ["--header", "Authorization: token ${GITEA_TOKEN}"]
        add_unattended(folder, f"{origin}/swagger.v1.json", f"{origin}/api/v1", *header)
        folder.write("api.toml", 'slashes_in = ["filepath"]\n' + (folder / "api.toml").read_text())
        yield serve(env=token)


def test_fastapi_accepts_every_parameter_style_and_body_kind(shop):
    def call(tool, **arguments):
        return answer(shop.call(f"api_{tool}", arguments))

    for tool in shop.tools().values():
        assert_clients_take(tool)

    given = {"id": 7, "label": "a b?é", "tags": ["x&y", "z"], "alive": True, "x-trace": "t"}
    given |= {"session": "s1", "select_query": 0.5}
    assert call("find", **given) == list(given.values())

    lists = {name: [1, 2] for name in ["simple", "label", "matrix", "commas", "spaces", "pipes"]}
    styled = lists | {"deep": {"a": "1", "b": "x y"}, "json": {"a": [None]}}
    assert call("styles", **styled) == styled

    pet = {"name": "Rex", "owner": None, "young": [{"name": "Pup", "young": [{"name": "Tot"}]}]}
    assert call("create", body=pet) == pet
    assert call("change", body={"owner": None}) == {"owner": None}
    assert call("login", body={"user": "a+b c", "roles": ["r", "w"]}) == ["a+b c", ["r", "w"]]
    assert call("note", body='line "one"\né') == 'line "one"\né'
    assert call("store", body={"base64": "AP8="}) == "00ff"

    photo = {"base64": "AP8=", "filename": "é.png", "content_type": "image/png"}
    plain = ["application/octet-stream", "6869"]
    assert call("upload", body={"title": "t", "photos": [photo, "hi"], "note": {"text": "hi"}}) == [
        "t",
        [["é.png", "image/png", "00ff"], ["photos", *plain], ["note", *plain]],
    ]
    assert 'HTTP 404 Not Found: {"detail":"no pet 3"}' in text(shop.call("api_remove", {"id": 3}))


def test_gitea_is_driven_through_its_swagger_description(gitea):
    repo = {"owner": "ada", "repo": "runbooks"}

    def call(tool, **arguments):
        return answer(gitea.call(f"api_{tool}", repo | arguments))

    assert len(gitea.tools()) > 400
    made = gitea.call(
        "api_create_current_user_repo", {"body": {"name": "runbooks", "auto_init": True}}
    )
    assert answer(made)["full_name"] == "ada/runbooks"

    for title in ["Disk full", "Slow & late"]:
        call("issue_create_issue", body={"title": title})
    assert call("issue_edit_issue", index=1, body={"state": "closed"}, select=".state") == "closed"
    page = gitea.call(
        "api_issue_list_issues", repo | {"state": "all", "limit": 1, "select": "map(.title)"}
    )
    assert answer(page) == ["Slow & late"] and 'rel="next"' in text(page)

    file = {"attachment": {"text": "a,b\n", "filename": "report.txt"}}
    attached = call("issue_create_issue_attachment", index=2, body=file)
    assert (attached["name"], attached["size"]) == ("report.txt", 4)

    content = {"content": base64.b64encode(b"Restart it.").decode()}
    call("repo_create_file", filepath="ops/disk full.md", body=content)
    read = gitea.call("api_repo_get_raw_file", repo | {"filepath": "ops/disk full.md"})
    assert text(read) == "Restart it."

    assert "<em>hi</em>" in text(gitea.call("api_render_markdown_raw", {"body": "*hi*"}))
    listed = gitea.call("api_notify_get_list", {"status-types": ["unread", "read"]})
    assert json.loads(listed["content"][0]["text"]) == []
    assert text(gitea.call("api_repo_delete", repo)) == "HTTP 204 No Content"
