// What a tool is, and what the host offers it. `belljar build` supplies the workings.

import type { z } from "zod";

/** What `run` gets beside its arguments. */
export interface Host {
  /** Runs `work` inside a span, which fails if `work` throws. */
  span<T>(name: string, attributes: Attributes, work: (span: Span) => T | Promise<T>): Promise<T>;
  /** Writes a log record for the operator. So does `console.log`. */
  log(level: Level, message: string, attributes?: Attributes): void;
  /** The current span's place in the caller's trace. */
  traceContext(): { traceId: string; spanId: string; sampled: boolean };
  /** The caller's baggage, if the manifest says `baggage = true`. */
  baggage(): Record<string, string>;

  /** Tells the client how far the work is. `done` must grow. */
  progress(done: number, total?: number, message?: string): void;
  /** Sends the client a log message. */
  notify(level: Level, message: string): void;

  /** Whether the client can answer this kind of question, and the manifest's `ask` lists it. */
  canAsk(kind: "elicitation" | "sampling" | "roots"): boolean;
  /**
   * Asks the user. With the answer, the tool runs again from the top, so change nothing before
   * the last question. `key` tells a call's questions apart.
   */
  elicit<F extends z.ZodObject>(key: string, message: string, form?: F): Promise<Elicited<F>>;
  /** Asks the client's model, in the same way. */
  sample(key: string, prompt: string, maxTokens: number): Promise<string>;
  /** Asks for the client's folders, in the same way. */
  roots(key: string): Promise<{ uri: string; name?: string }[]>;

  /** State that lasts, if the manifest has `[store]`. */
  store: Store;
}

export type Level = "trace" | "debug" | "info" | "warn" | "error";

/** These are always exported, but for `{ content }`, which is for text that holds a user's data. */
export type Attributes = Record<string, Scalar | Scalar[] | { content: string } | undefined>;
type Scalar = string | number | boolean;

export interface Span {
  set(attributes: Attributes): void;
  event(name: string, attributes?: Attributes): void;
}

export type Elicited<Form> =
  | { action: "accept"; content: z.output<Form> }
  | { action: "decline" | "cancel" };

/** Values are kept as JSON. */
export interface Store {
  get<T>(key: string): T | undefined;
  set(key: string, value: unknown): void;
  delete(key: string): void;
  /** All of them, sorted. */
  keys(): string[];
  /** Adds to a whole number, atomically, and gives the sum. */
  increment(key: string, by?: number): number;
  /** Replaces a value atomically. `change` runs again if another call got there first. */
  update<T>(key: string, change: (old: T | undefined) => T): T;
}

export interface Tool<Input, Output, Result> {
  /** What it does and when to call it. The model reads this. */
  description: string;
  /** A name other than the export's. */
  name?: string;
  /** A name for people. */
  title?: string;
  input?: Input;
  /** Gives the result a schema. Keys that it lacks are left out of the result. */
  output?: Output;
  /** Hints for the client. */
  readOnly?: boolean;
  destructive?: boolean;
  idempotent?: boolean;
  openWorld?: boolean;
  run(input: z.output<Input>, host: Host): Result;
}

/** Export what this returns from tools.ts, and it is a tool. */
export function tool<
  Input extends z.ZodObject,
  Output extends z.ZodType,
  Result extends z.input<Output> | Promise<z.input<Output>>,
>(definition: Tool<Input, Output, Result>): Tool<Input, Output, Result> {
  // Tells the build which version of this file it has met.
  return Object.assign(definition, { belljar: 1 });
}

/** Fails the call. */
export class ToolError extends Error {
  override name = "ToolError";
  kind: string;

  /**
   * @param kind A fixed name that is always exported: put no data in it.
   * @param message What happened and what would mend it.
   */
  constructor(kind: string, message: string) {
    super(message);
    this.kind = kind;
  }
}

// A tool may return one of these blocks, or an array of them and text.

export const image = (data: Uint8Array, mimeType: string) =>
  block({ type: "image", data, mimeType });

export const audio = (data: Uint8Array, mimeType: string) =>
  block({ type: "audio", data, mimeType });

/** A file or other resource, included whole. */
export const embedded = (uri: string, data: string | Uint8Array, mimeType?: string) =>
  block({ type: "embedded", uri, data, mimeType });

/** A pointer to a resource that the client may read. */
export const link = (uri: string, name: string, mimeType?: string) =>
  block({ type: "link", uri, name, mimeType });

function block<Fields extends object>(fields: Fields): Fields {
  return { ...fields, [Symbol.for("belljar.content")]: true };
}
