// The tools that test_new_ordinary.py calls in each language, here in plain JavaScript.
import * as z from "zod";
import { tool } from "./belljar.ts";

export const fickle = tool({
  description: "Depends on HTTP, clocks and randomness.",
  input: z.object({ url: z.string() }),
  async run({ url }) {
    const post = async () =>
      (await fetch(url, { method: "POST", body: crypto.randomUUID() })).text();
    const answers = await Promise.all([post(), post()]);
    await new Promise((resolve) => setTimeout(resolve, 5));
    return { answers, now: Date.now(), number: Math.random() };
  },
});

export const send = tool({
  description: "Makes a request.",
  input: z.object({
    url: z.string(),
    body: z.string().optional(),
    follow: z.boolean().default(true),
  }),
  async run({ url, body, follow }) {
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      headers: { Authorization: "mine" },
      body,
      redirect: follow ? "follow" : "manual",
    });
    const { status, headers } = response;
    return JSON.stringify({ status, body: await response.text(), etag: headers.get("etag") });
  },
});
