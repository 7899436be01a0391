// A server on the official TypeScript SDK: its 1.x line with sessions, or its 2.x line without.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Server as LegacyServer } from "@modelcontextprotocol/sdk/server/index.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import * as legacyTypes from "@modelcontextprotocol/sdk/types.js";
import { Server, createMcpHandler } from "@modelcontextprotocol/server";

const info = { name: "typescript", version: "1" };
const options = { capabilities: { tools: {}, prompts: {}, resources: {}, completions: {} } };
const form = {
  message: "Which colour?",
  requestedSchema: { type: "object", properties: { colour: { type: "string" } } },
};
const region = { type: "string", "x-mcp-header": "Region" };
const said = (text) => ({ content: [{ type: "text", text }] });

const tools = {
  add: ({ a, b }) => said(String(a + b)),
  route: (given) => said(given.region),
  async steps(_, { notify, token }) {
    for (const progress of [1, 2]) {
      const params = { progressToken: token, progress, total: 2, message: `step ${progress}` };
      await notify({ method: "notifications/progress", params });
    }
    return said("done");
  },
  async choose(_, { ask }) {
    const answer = await ask();
    const inputRequests = { colour: { method: "elicitation/create", params: form } };
    return answer ? said(answer.content.colour) : { resultType: "input_required", inputRequests };
  },
  async wait(_, { signal }) {
    console.error("waiting");
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    console.error("cancelled");
    return said("cancelled");
  },
};

const handlers = {
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({
      name,
      inputSchema: { type: "object", properties: name === "route" ? { region } : {} },
    })),
  }),
  "tools/call": (params, call) =>
    tools[params.name](params.arguments, { ...call, token: call.meta?.progressToken }),
  "prompts/list": () => ({ prompts: [{ name: "greet", arguments: [{ name: "name" }] }] }),
  "prompts/get": (params) => ({
    messages: [{ role: "user", content: { type: "text", text: `Hello, ${params.arguments.name}` } }],
  }),
  "resources/list": () => ({ resources: [{ name: "first", uri: "note://first" }] }),
  "resources/templates/list": () => ({
    resourceTemplates: [{ name: "by", uriTemplate: "note://by/{author}" }],
  }),
  "resources/read": ({ uri }) => {
    const text = uri === "note://first" ? "the first note" : `a note by ${uri.split("/").pop()}`;
    return { contents: [{ uri, text }] };
  },
  "completion/complete": ({ argument }) => ({ completion: { values: [`${argument.value}da`] } }),
};

function modern() {
  const server = new Server(info, options);
  for (const [method, handle] of Object.entries(handlers)) {
    server.setRequestHandler(method, ({ params }, { mcpReq }) => {
      const { signal, notify, _meta, inputResponses } = mcpReq;
      return handle(params, { signal, notify, meta: _meta, ask: () => inputResponses?.colour });
    });
  }
  return server;
}

const sessions = new Map();

async function legacy(request) {
  const known = sessions.get(request.headers.get("mcp-session-id"));
  if (known) return known.handleRequest(request);
  const server = new LegacyServer(info, options);
  for (const [name, schema] of Object.entries(legacyTypes)) {
    const handle = name.endsWith("RequestSchema") && handlers[schema.shape?.method?.value];
    if (!handle) continue;
    // `elicitInput` goes out on the session's own stream, and not on the call's.
    server.setRequestHandler(schema, ({ params }, { signal, sendNotification, _meta }) =>
      handle(params, { signal, notify: sendNotification, meta: _meta, ask: () => server.elicitInput(form) }),
    );
  }
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await server.connect(transport);
  return transport.handleRequest(request);
}

const answer = process.argv[2] === "legacy" ? legacy : createMcpHandler(modern).fetch;
const listener = createServer(getRequestListener((request) => answer(request)));
listener.listen(0, "127.0.0.1", () => console.error(`port ${listener.address().port}.`));
