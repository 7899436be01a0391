"""A server from npm is recorded and replayed like any component."""

from support.replay import assert_replays, calls_of, recorded_posts, replay

SERVER = """
import { randomUUID } from "node:crypto";
const post = async (url) => (await fetch(url, { method: "POST", body: randomUUID() })).text();
serve({
  async roll({ url }) {
    const answers = await Promise.all([post(url), post(url)]);
    await new Promise((resolve) => setTimeout(resolve, 5));
    return text({ answers, now: Date.now(), number: Math.random() });
  },
});
"""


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
