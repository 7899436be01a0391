// The official TypeScript client, connected. `answer` replies to each elicitation.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

// After the era come a URL and a token, or a command and its arguments.
export async function connect([era, target, ...rest], answer) {
  const transport = target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } },
      })
    : new StdioClientTransport({ command: target, args: rest, env: process.env });
  const client = new Client(
    { name: "belljar-tests", version: "1" },
    {
      capabilities: { elicitation: { form: {} } },
      versionNegotiation: { mode: era === "modern" ? "auto" : "legacy" },
    },
  );
  client.setRequestHandler("elicitation/create", answer);
  await client.connect(transport);
  return client;
}
