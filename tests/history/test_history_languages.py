"""Python and JavaScript components replay too. Each is a template with one more tool."""

import pytest
from support import belljar, run
from support.replay import assert_replays, recorded_posts

PYTHON = '''

import random
import time


@tool(url={"type": "string"})
def roll(url: str) -> dict[str, object]:
    """Rolls."""
    started = time.monotonic()
    answer = web.request("POST", url, {}, os.urandom(8)).body.decode()
    number = random.SystemRandom().random()
    return {"answer": answer, "now": time.time(), "took": time.monotonic() - started, "n": number}
'''

JAVASCRIPT = """
tools.roll = {
  description: "Rolls.",
  properties: { url: { type: "string" } },
  async run({ url }) {
    const post = async () =>
      (await fetch(url, { method: "POST", body: crypto.randomUUID() })).text();
    const answers = await Promise.all([post(), post()]);
    await new Promise((resolve) => setTimeout(resolve, 5));
    return { answers, now: Date.now(), number: Math.random() };
  },
};
"""

JCO = "jco componentize component.js --bundle --bundle-config bundle.config.js --wit wit"
BUILDS = {
    "python": ("app.py", PYTHON, "componentize-py -d wit -w tool componentize app"),
    "js": ("tools.js", JAVASCRIPT, f"{JCO} --disable fetch-event"),
}


@pytest.mark.parametrize("language", BUILDS)
def test_calls_replay(folder, upstream, tmp_path, language):
    file, code, command = BUILDS[language]
    assert belljar("new", "dice", "--lang", language, cwd=tmp_path).returncode == 0
    with (tmp_path / "dice" / file).open("a") as source:
        source.write(code)
    built = run(*command.split(), "-o", folder / "dice.wasm", cwd=tmp_path / "dice", timeout=600)
    assert built.returncode == 0, built.stderr
    folder.write("dice.toml", recorded_posts(upstream))
    # Compiling may take longer than a call is waited for.
    assert folder.listing(timeout=600)["dice.wasm"]["error"] is None
    assert_replays(folder, upstream, "dice_roll", {"url": f"{upstream.url}/roll"})
