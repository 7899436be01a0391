// The benchmark's tools on the official TypeScript SDK: `server.js MAJOR [--http]`. It is here,
// where the SDK is installed.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { z } from "zod";

const say = (text) => ({ content: [{ type: "text", text }] });

// Each one's arguments and code. `workload_status` matches the tool in tests/guests/workload.
const tools = {
  echo: [z.object({ text: z.string() }), async ({ text }) => say(text)],
  workload_status: [
    z.object({ text: z.string(), url: z.string() }),
    async ({ text, url }) => {
      const response = await fetch(`${url}/${encodeURIComponent(text)}`);
      if (!response.ok) throw new Error(`status ${response.status}`);
      const { path, users } = await response.json();
      return say(`${path}: ${users.filter((user) => user.active).length} active`);
    },
  ],
};

function build(McpServer) {
  const server = new McpServer({ name: "peer", version: "1" });
  for (const [name, [inputSchema, run]] of Object.entries(tools)) {
    server.registerTool(name, { inputSchema }, run);
  }
  return server;
}

/** Finds the transport of a session by its id, or else makes one for a new session. */
function sessions(McpServer, Transport) {
  const open = new Map();
  return async (id) => {
    if (open.has(id)) return open.get(id);
    const transport = new Transport({
      enableJsonResponse: true,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => open.set(id, transport),
    });
    await build(McpServer).connect(transport);
    return transport;
  };
}

const listen = (listener) => createServer(listener).listen(0, "127.0.0.1");

async function first(overHttp) {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  if (!overHttp) {
    const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
    return build(McpServer).connect(new StdioServerTransport());
  }
  const http = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const session = sessions(McpServer, http.StreamableHTTPServerTransport);
  listen(async (request, response) => {
    const transport = await session(request.headers["mcp-session-id"]);
    await transport.handleRequest(request, response);
  });
}

async function second(overHttp) {
  const sdk = await import("@modelcontextprotocol/server");
  if (!overHttp) {
    const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
    return serveStdio(() => build(sdk.McpServer));
  }
  const { getRequestListener } = await import("@hono/node-server");
  const stateless = sdk.createMcpHandler(() => build(sdk.McpServer));
  const session = sessions(sdk.McpServer, sdk.WebStandardStreamableHTTPServerTransport);
  listen(
    getRequestListener(async (request) => {
      if (request.headers.has("mcp-method")) return stateless.fetch(request);
      return (await session(request.headers.get("mcp-session-id"))).handleRequest(request);
    }),
  );
}

await (process.argv[2] === "1" ? first : second)(process.argv.includes("--http"));
