"""The page under `belljar dev`."""

import pytest
from console_steps import call, go
from playwright.sync_api import expect
from support import Folder
from support.dev import Dev, quick_project
from support.wat import constant

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def project(tmp_path):
    return Folder(quick_project(tmp_path / "project"))


@pytest.fixture
def console(project):
    with Dev("project", cwd=project.path.parent) as running:
        yield running


def test_a_build_error_is_shown_as_text_while_the_last_build_serves(page, project):
    build = page.locator(".build")
    expect(build).to_contain_text("Built in")

    wait = "until [ -e ../go ]; do sleep 0.05; done"
    project.write("steps.sh", f"{wait}; echo 'app.py:3: {MARKUP} \u202e'; exit 1")
    expect(build).to_contain_text("Building with make")
    (project.path.parent / "go").touch()
    expect(build).to_contain_text("The build failed")
    expect(build.locator("pre")).to_contain_text(f"app.py:3: {MARKUP} \\u{{202e}}")
    assert build.locator("img").count() == 0
    expect(call(page, "counter_run")).to_contain_text("1")
    go(page, "Traces")
    expect(build).to_contain_text("The build failed")

    project.write("code.bin", constant(2))
    project.write("steps.sh", "")
    expect(build).to_contain_text("Built in")
    expect(build.locator("pre")).to_have_count(0)
