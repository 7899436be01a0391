"""A server from npm is recorded and replayed like any component."""

from support.replay import assert_replays, calls_of, recorded_posts, replay
from support.unruly import mount

SERVER = """
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
const post = async (url) => (await fetch(url, { method: "POST", body: randomUUID() })).text();
serve({
  async roll({ url }) {
    const started = performance.now();
    const answers = await Promise.all([post(url), post(url)]);
    const took = performance.now() - started;
    await new Promise((resolve) => setTimeout(resolve, 5));
    return text({ answers, took, now: Date.now(), number: Math.random() });
  },
  async many({ url }) {
    const body = readFileSync("/data/body", "utf8");
    for (let n = 0; n < 101; n++) await (await fetch(url, { method: "POST", body })).text();
    if (body === "now") await post(`${url}/planted`).catch(() => {});
    return text("sent");
  },
});
"""


def test_changes_do_not_crowd_out_an_extra_request(own, folder, upstream, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "body").write_text("then")
    own.add(folder, own.publish_server("crowd", SERVER))
    manifest = (folder / "crowd.toml").read_text()
    folder.write("crowd.toml", f"{manifest}\n{recorded_posts(upstream)}{mount(data)}")
    assert folder.call("crowd_many", {"url": f"{upstream.url}/roll"}).returncode == 0
    (data / "body").write_text("now")
    *changes, extra = replay(folder, calls_of(folder)[0]["id"])["differences"]
    assert (len(changes), extra.endswith("/roll/planted")) == (100, True)


def test_calls_replay_and_a_kept_instance_is_owned_up_to(own, folder, upstream, serve):
    own.add(folder, own.publish_server("dice", SERVER))
    manifest, rest = (folder / "dice.toml").read_text(), recorded_posts(upstream)
    folder.write("dice.toml", f'{manifest}\ninstance = "fresh"\n{rest}')
    arguments = {"url": f"{upstream.url}/roll"}
    assert_replays(folder, upstream, "dice_roll", arguments)

    folder.write("dice.toml", f"{manifest}\n{rest}")
    host = serve()
    host.call("dice_roll", arguments)
    host.close()
    assert "kept instance" in str(replay(folder, calls_of(folder)[0]["id"])["caveats"])
