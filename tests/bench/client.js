// Calls `echo` once with the official TypeScript client, asking for progress: `client.js MAJOR URL`.
const [major, url] = process.argv.slice(2);
const info = { name: "belljar-bench", version: "1" };
const call = { name: "echo", arguments: { text: "hello" } };
const withProgress = { onprogress: () => {} };

if (major === "1") {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const http = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const client = new Client(info, { capabilities: { elicitation: { form: {} } } });
  await client.connect(new http.StreamableHTTPClientTransport(new URL(url)));
  await client.callTool(call, undefined, withProgress);
  await client.close();
} else {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const client = new Client(info, {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: "auto" },
  });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  await client.callTool(call, withProgress);
  await client.close();
}
