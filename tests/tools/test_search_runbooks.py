"""`search_runbooks` in the real host, reading real folders through its mount."""

import json
import os
import random
import sys

import jsonschema
import pytest
from oncall import answer, install
from support import ROOT, belljar, error_type, text

TOOL = "search_runbooks"
PAGE = "---\ntitle: Café queue\n---\n\n## Symptoms\n\nThe espresso backlog grows.\n"


@pytest.fixture
def runbooks(tmp_path):
    (tmp_path / "runbooks").mkdir()
    return tmp_path / "runbooks"


@pytest.fixture
def search(folder, serve, runbooks):
    install(folder, TOOL)
    folder.settings('limits.timeout = "100s"')  # For a debug build on a busy machine.
    host = serve(env={"RUNBOOKS_DIR": runbooks})
    schema = host.tools()[TOOL]["outputSchema"]

    def ask(query, **more):
        found = answer(host.call(TOOL, {"query": query} | more))
        jsonschema.validate(found, schema)
        return found

    return ask


def paths(found):
    return [hit["path"] for hit in found["results"]]


def test_the_committed_folder_finds_the_shops_runbooks_from_anywhere(tmp_path):
    arguments = json.dumps({"query": "checkout latency", "limit": 1})
    done = belljar("call", TOOL, arguments, "--dir", ROOT / "tools", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "checkout/high-latency.md" in done.stdout


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")],
)
def test_how_a_page_was_saved_does_not_matter(search, runbooks, encoding, newline):
    (runbooks / "équipe/on call").mkdir(parents=True)
    (runbooks / "équipe/on call/Queue.MD").write_text(PAGE, encoding, newline=newline)
    (hit,) = search("cafe backlogs")["results"]
    del hit["score"]
    assert hit == {
        "title": "Café queue",
        "path": "équipe/on call/Queue.MD",
        "section": "Symptoms",
        "passage": "The espresso backlog grows.",
    }


def test_other_languages(search, runbooks):
    (runbooks / "ja.md").write_text("# 障害対応\n\nデータベースの接続が切れる。\n")
    (runbooks / "ru.md").write_text("# Очередь\n\nРастёт задержка оплаты.\n")
    assert paths(search("接続")) == ["ja.md"]
    assert paths(search("задержки")) == ["ru.md"]


def test_an_edit_shows_in_the_next_call(search, runbooks):
    assert search("espresso") == {"results": [], "matched": 0, "searched": 0}
    (runbooks / "queue.md").write_text(PAGE)
    assert paths(search("espresso")) == ["queue.md"]


def test_a_kubernetes_config_map(search, runbooks):
    (runbooks / "..2026_03_01").mkdir()
    (runbooks / "..2026_03_01/queue.md").write_text(PAGE)
    (runbooks / "..data").symlink_to("..2026_03_01")
    (runbooks / "queue.md").symlink_to("..data/queue.md")
    assert paths(search("espresso")) == ["queue.md"]


def test_what_cannot_be_read_is_reported_and_the_rest_searched(search, runbooks, tmp_path):
    (runbooks / "queue.md").write_text(PAGE)
    (runbooks / "alias.md").symlink_to("queue.md")
    (tmp_path / "outside.md").write_text(PAGE)
    (runbooks / "outside.md").symlink_to("../outside.md")
    (runbooks / "again").symlink_to(".")
    (runbooks / "huge.md").write_text("espresso " * 1_000_000)
    os.mkfifo(runbooks / "pipe.md")
    found = search("espresso")
    assert paths(found) == ["queue.md"]
    assert {line.split(":")[0] for line in found["skipped"]} == {"outside.md", "again", "huge.md"}


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS cannot hold such a name")
def test_a_name_that_is_not_utf8_is_reported_with_its_remedy(search, runbooks):
    (runbooks / os.fsdecode(b"caf\xe9.md")).write_text(PAGE)
    (reason,) = search("espresso")["skipped"]
    assert "rename" in reason and "UTF-8" in reason


def test_ten_thousand_runbooks_within_the_default_memory(search, runbooks):
    seeded = random.Random(7)
    words = (ROOT / "demo/runbooks/payments/connection-pool.md").read_text().split()
    for team in range(100):
        (runbooks / f"team-{team}").mkdir()
        for page in range(100):
            body = " ".join(seeded.choices(words, k=300))
            (runbooks / f"team-{team}/{page}.md").write_text(f"# Page {page}\n\n{body}\n")
    (runbooks / "team-63/41.md").write_text("# Pool\n\nThe espresso connection pool is full.\n")
    found = search("espresso connection pool", limit=20)
    assert (found["searched"], len(found["results"])) == (10_000, 20)
    assert paths(found)[0] == "team-63/41.md" and "skipped" not in found


def test_without_a_mount_it_says_what_to_grant(folder, serve):
    folder.add(TOOL)
    assert "[[mount]]" in text(serve().call(TOOL, {"query": "disk"}))


def test_a_result_s_path_reads_the_whole_page(folder, serve, runbooks):
    long = PAGE + "Étape suivante.\n" * 3000
    (runbooks / "team").mkdir()
    (runbooks / "team/queue.md").write_text(long, "utf-8-sig", newline="\r\n")
    install(folder, TOOL)
    host = serve(env={"RUNBOOKS_DIR": runbooks})
    [path] = paths(answer(host.call(TOOL, {"query": "espresso"})))
    first = answer(host.call(TOOL, {"path": path}))["page"]
    rest = answer(host.call(TOOL, {"path": f"./{path}", "offset": first["next_offset"]}))["page"]
    assert (first["title"], first["text"] + rest["text"]) == ("Café queue", long)
    assert "next_offset" not in rest


def test_a_path_reads_only_what_a_search_could_find(folder, serve, runbooks, tmp_path):
    for name in [".draft.md", "keys.txt", "../outside.md"]:
        (runbooks / name).write_text("private")
    (runbooks / "link.md").symlink_to("../outside.md")
    os.mkfifo(runbooks / "pipe.md")
    install(folder, TOOL)
    host = serve(env={"RUNBOOKS_DIR": runbooks})
    for path in [".draft.md", "keys.txt", "../outside.md", "link.md", "pipe.md", "/a.md", "no.md"]:
        assert "there is no runbook" in text(host.call(TOOL, {"path": path})), path
    assert error_type(host.call(TOOL, {})) == "invalid_arguments"
