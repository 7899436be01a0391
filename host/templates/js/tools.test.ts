import assert from "node:assert/strict";
import { test } from "node:test";

import { testHost } from "./testing.ts";
import { greet, whoami } from "./tools.ts";

test("greets inside a span", async () => {
  const host = testHost();
  assert.equal(await greet.run({ name: "Ada" }, host), "Hello, Ada!");
  assert.deepEqual(host.spans[0].attributes, { "name.length": 3 });
});

test("reads the account", async (t) => {
  t.mock.method(globalThis, "fetch", async () => Response.json({ login: "ada" }));
  assert.deepEqual(await whoami.run({}, testHost()), { login: "ada" });
});

test("says when the token is refused", async (t) => {
  t.mock.method(globalThis, "fetch", async () => new Response("", { status: 401 }));
  await assert.rejects(whoami.run({}, testHost()), { kind: "BadToken" });
});
