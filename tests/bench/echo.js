// The benchmark's echo tool on the official TypeScript SDK. It is here, where the SDK is installed.
import { z } from "zod";

const info = { name: "echo", version: "1" };
const echo = async ({ text }) => ({ content: [{ type: "text", text }] });

if (process.argv[2] === "1") {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  const server = new McpServer(info);
  server.registerTool("echo", { inputSchema: { text: z.string() } }, echo);
  await server.connect(new StdioServerTransport());
} else {
  const { McpServer } = await import("@modelcontextprotocol/server");
  const { StdioServerTransport } = await import("@modelcontextprotocol/server/stdio");
  const server = new McpServer(info);
  server.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, echo);
  await server.connect(new StdioServerTransport());
}
