// Ordinary TypeScript, which test_new_typescript.py adds to a new project.
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { audio, embedded, image, link, tool } from "./belljar.ts";

const named = z.object({ name: z.string() });
const motto = await Promise.resolve(Buffer.from("Déjà vu").toString());
let calls = 0;
const { env } = process;

function nameOf(user: any): string {
  return user.profile.name;
}

const bytes = new Uint8Array([0, 1, 2]);
const VALUES: Record<string, unknown> = {
  array: [1, 2],
  number: 7,
  null: null,
  date: new Date(0),
  nested: { map: new Map([["a", new Set([1])]]), big: 2n ** 64n },
  bytes: [bytes, Buffer.from("hi")],
  error: [Object.assign(new RangeError("Too far"), { code: 7 })],
  half: "a😀".slice(0, 2),
  halves: ["a😀".slice(0, 2)],
  blocks: [
    audio(bytes, "audio/wav"),
    embedded("file:///a", "Text"),
    embedded("file:///b", bytes, "application/zip"),
    link("file:///c", "c"),
  ],
};

export const value = tool({
  description: "Returns what is no plain object.",
  input: named,
  run: ({ name }) => VALUES[name],
});

export const fresh = tool({
  description: "Shows what an instance begins with.",
  run: () => ({ motto, calls: ++calls, drawn: [Math.random(), crypto.randomUUID()] }),
});

export const variables = tool({
  description: "Reads an environment that the top-level code kept.",
  run: () => [env.SET, env.UNSET ?? "default"],
});

export const fails = tool({
  description: "Fails in the way that is named.",
  input: named,
  async run({ name }, host) {
    await sleep(1);
    if (name === "deep") return nameOf({});
    if (name === "chain") {
      return [name]
        .map((it) => it.length)
        .map((it: any) => it.no.such);
    }
    if (name === "timer") setTimeout(() => JSON.parse("{"));
    if (name === "text") throw "Just text";
    if (name === "exit") process.exit(3);
    if (name === "zone") return new Date(0).toLocaleString("en", { timeZone: "Europe/Oslo" });
    if (name === "level") host.log("loud" as any, "Hello");
    if (name === "image") return image("AAEC" as any, "image/png");
    if (name === "function") return nameOf;
    return new Promise(() => {});
  },
});

export const postponeAll = tool({
  description: "Has schemas with more to them.",
  idempotent: true,
  destructive: false,
  input: z.object({
    days: z.array(z.coerce.date()),
    by: z.int().refine((it) => it !== 13, "is unlucky"),
    kind: z.literal("soft").nullish(),
  }),
  output: z.array(z.object({ day: z.date() })),
  run: ({ days, by }) =>
    days.map((day) => ({ day: new Date(+day + by * 86_400_000), private: "left out" })),
});

export const find = tool({
  description: "Has schemas with ids, and may find nothing.",
  input: named.meta({ id: "Wanted" }),
  output: named.meta({ id: "Found" }).optional(),
  run: ({ name }) => (name ? { name } : undefined),
});

export const nested = tool({
  description: "Has a schema that refers to itself.",
  output: z.json(),
  run: () => [1, { a: [2] }],
});

export const breaks = tool({
  description: "Breaks its output schema.",
  output: named,
  run: () => ({ name: 1 as any }),
});

export const requests = tool({
  description: "Makes many requests, one after another.",
  input: z.object({ url: z.string(), times: z.int().default(1), timeout: z.int().optional() }),
  async run({ url, times, timeout }) {
    let length = 0;
    for (let sent = 0; sent < times; sent++) {
      const response = await fetch(url, { signal: timeout ? AbortSignal.timeout(timeout) : null });
      length += (await response.text()).length;
    }
    return { length };
  },
});

export const append = tool({
  description: "Adds to a file.",
  input: z.object({ path: z.string() }),
  run: ({ path }) => writeFileSync(path, `${readFileSync(path, "utf8")}é`),
});

export const traced = tool({
  description: "Opens spans that overlap.",
  run: (_input, host) =>
    host.span("outer", { whole: 1, real: 0.5 }, (span) => {
      span.set({ list: ["a"], said: { content: "private" } });
      span.event("began", { ready: true });
      host.log("warn", "Careful", { rows: 3 });
      console.log("Printed");
      const context = host.traceContext();
      const failing = host.span("second", {}, () => Promise.reject(new Error("No")));
      return Promise.all([host.span("first", {}, () => sleep(5)), failing.catch(() => {})]).then(
        () => ({ ...context, baggage: host.baggage() }),
      );
    }),
});

export const interview = tool({
  description: "Asks in two rounds.",
  async run(_input, host) {
    if (!host.canAsk("sampling")) return "Cannot ask.";
    try {
      const [said, roots] = await Promise.all([host.sample("s", "Hi", 9), host.roots("r")]);
      const { action } = await host.elicit("e", `${said}?`);
      return { said, roots, action };
    } catch {
      return "Swallowed.";
    }
  },
});

export const kept = tool({
  description: "Uses the rest of the store.",
  input: z.object({
    set: z.string().optional(),
    remove: z.string().optional(),
    size: z.int().default(1),
  }),
  run({ set, remove, size }, { store }) {
    if (set) store.set(set, { text: "é".repeat(size) });
    if (remove) store.delete(remove);
    return store.keys().map((key) => [key, store.get(key)]);
  },
});

export const tally = tool({
  description: "Counts, under a key that may be missing.",
  input: z.object({ key: z.string().optional(), by: z.number() }),
  run: ({ key, by }, { store }) => store.increment(key as string, by),
});
