// Outside a component there is no host, so these tests stand in for it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { tools } from "./tools.js";

test("greets inside a span", async (t) => {
  const span = t.mock.fn(async (_name, _attributes, work) => work());
  assert.equal(await tools.greet.run({ name: "Ada" }, { env: {}, span }), "Hello, Ada!");
  assert.deepEqual(span.mock.calls[0].arguments[1], { "name.length": 3 });
});

test("reads the account", async (t) => {
  t.mock.method(globalThis, "fetch", async () => Response.json({ login: "ada" }));
  assert.deepEqual(await tools.whoami.run({}, { env: {} }), { login: "ada" });
});

test("says when the token is refused", async (t) => {
  t.mock.method(globalThis, "fetch", async () => new Response("", { status: 401 }));
  await assert.rejects(tools.whoami.run({}, { env: {} }), { name: "BadToken" });
});
