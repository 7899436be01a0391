#!/usr/bin/env node
// A server that uses each part of MCP, and reports what its start-up saw.
import { randomUUID } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { ask, notify, serve, text } from "@own/mini";

const require = createRequire(import.meta.url);

async function attempt(action) {
  try {
    return (await action()) ?? "done";
  } catch (error) {
    return `failed: ${error.code ?? error.message}`;
  }
}

const { env } = process;
const startUp = {
  id: randomUUID(),
  args: process.argv.slice(2),
  greeting: env.GREETING,
  token: process.env.SAMPLE_TOKEN,
  version: require("./package.json").version,
  motto: readFileSync(new URL("motto.txt", import.meta.url), "utf8"),
  late: require("@own/late"),
  folder: env.STAT && (await attempt(() => statSync(env.STAT).isDirectory())),
  read: env.READ && (await attempt(() => readFileSync(env.READ, "utf8"))),
  wrote: env.WRITE && (await attempt(() => writeFileSync(env.WRITE, "x"))),
  fetched: env.FETCH && (await attempt(async () => (await fetch(env.FETCH)).status)),
};
console.log("A banner where only JSON-RPC should be");
let count = 0;

const tools = {
  "API-get.Start_up": {
    title: "Start-up",
    description: "Data from https://api.sample.example/v1",
    annotations: { readOnlyHint: true },
    run: () => text(startUp),
  },
  echo: {
    inputSchema: { type: "object", properties: { result: { type: "object" } } },
    run: ({ result }) => result,
  },
  count: () => text(++count),
  random: () => text([Math.random(), randomUUID()]),
  halve: () => text("a😀".slice(0, 2)),
  fail() {
    throw new Error("It went wrong");
  },
  exit: () => process.exit(3),
  forget: () => new Promise(() => {}),
  spin() {
    for (;;);
  },
  save: ({ path }) => (writeFileSync(path, "saved"), text("saved")),
  optional: async () => text(await attempt(() => import("@own/never-published"))),
  async request({ url = "https://api.sample.example/v1", body }) {
    console.error("About to send");
    const headers = { Authorization: `Bearer ${startUp.token}` };
    const sent = body && { method: "POST", body: body.replace("TOKEN", startUp.token) };
    return text(await (await fetch(url, { headers, ...sent })).text());
  },
  report(_, { progressToken }) {
    notify("notifications/progress", { progressToken, progress: 1, total: 2, message: "Half" });
    notify("notifications/message", { level: "warning", data: "Careful" });
    return text("reported");
  },
  async interview() {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const reply = await ask("elicitation/create", { message: "Who?", requestedSchema });
    return text(reply.result?.content.name ?? "not asked");
  },
};

serve(tools, {
  instructions: "Call API-get.Start_up first.",
  capabilities: { tools: {}, prompts: {}, resources: {}, logging: {} },
  methods: {
    "prompts/list": () => ({ prompts: [{ name: "greet", arguments: [{ name: "who" }] }] }),
    "prompts/get": ({ arguments: { who } }) => ({
      messages: [{ role: "user", content: { type: "text", text: `Greet ${who}` } }],
    }),
    "resources/list": () => ({ resources: [{ uri: "sample://motto", name: "motto" }] }),
    "resources/templates/list": () => ({
      resourceTemplates: [{ uriTemplate: "sample://notes/{id}", name: "note" }],
    }),
    "resources/read": ({ uri }) => ({ contents: [{ uri, text: `At ${uri}` }] }),
  },
});
