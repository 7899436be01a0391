// Each tool that this file exports is served. Its descriptions are what the model reads.

import * as z from "zod";

import { tool, ToolError } from "./belljar.ts";

export const greet = tool({
  description: "Greets someone by name.",
  input: z.object({ name: z.string().describe("Who to greet.") }),
  readOnly: true,
  run({ name }, host) {
    return host.span("compose greeting", { "name.length": name.length }, () => `Hello, ${name}!`);
  },
});

const Account = z.object({ login: z.string().describe("The account's name.") });

export const whoami = tool({
  description: "Says which GitHub account the host's token belongs to.",
  output: Account,
  readOnly: true,
  async run() {
    const api = process.env.API_URL ?? "https://api.github.com";
    const response = await fetch(`${api}/user`, { signal: AbortSignal.timeout(10_000) });
    if (response.status === 401) {
      throw new ToolError("BadToken", "GitHub refused the token: set GITHUB_TOKEN");
    }
    if (!response.ok) {
      throw new ToolError("UpstreamError", `GitHub answered with status ${response.status}`);
    }
    return Account.parse(await response.json());
  },
});
