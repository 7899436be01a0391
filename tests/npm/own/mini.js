// The least of an MCP server on stdio, for the packages that these tests publish.
import { createInterface } from "node:readline";

const write = (message) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const waiting = new Map();

export const text = (value) => ({
  content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }],
});

export const notify = (method, params) => write({ method, params });

export function ask(method, params) {
  const id = waiting.size + 1;
  write({ id, method, params });
  return new Promise((resolve) => waiting.set(id, resolve));
}

/** Each tool is a function, or its listing with the function as `run`. */
export function serve(tools, { methods = {}, ...hello } = {}) {
  const listed = Object.entries(tools).map(([name, tool]) => ({
    name,
    inputSchema: { type: "object" },
    ...tool,
  }));
  const handlers = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      serverInfo: { name: "own", version: "1" },
      capabilities: { tools: {} },
      ...hello,
    }),
    // One tool a page.
    "tools/list": ({ cursor = "0" } = {}) => ({
      tools: listed.slice(+cursor, +cursor + 1),
      nextCursor: +cursor + 1 < listed.length ? `${+cursor + 1}` : undefined,
    }),
    "tools/call": ({ name, arguments: input, _meta }) =>
      (tools[name].run ?? tools[name])(input, _meta),
    ...methods,
  };
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const message = JSON.parse(line);
    const { id, method, params } = message;
    if (!method) return waiting.get(id)(message);
    if (id === undefined) return;
    if (!handlers[method]) return write({ id, error: { code: -32601, message: "No such method" } });
    try {
      write({ id, result: await handlers[method](params) });
    } catch (error) {
      write({ id, error: { code: -32603, message: error.message } });
    }
  });
}
