// A tool's own spans, and their attributes.
import { AsyncLocalStorage } from "node:async_hooks";
import tracing from "belljar:tool/tracing@0.1.0";
import { text } from "./text.js";

/** Spans that overlap would otherwise nest, since the host takes the newest for the parent.
 * @type {AsyncLocalStorage<{ span: Project.Span | null }>} */
const enclosing = new AsyncLocalStorage();

/** @param {any} value */
function tagged(value) {
  if (typeof value === "boolean") return { tag: "boolean", val: value };
  if (Number.isSafeInteger(value)) return { tag: "integer", val: BigInt(value) };
  if (typeof value === "number") return { tag: "real", val: value };
  if (value?.content !== undefined) return { tag: "content", val: text(value.content) };
  if (!Array.isArray(value)) return { tag: "text", val: text(value) };
  if (value.every(Number.isSafeInteger)) return { tag: "integers", val: value.map(BigInt) };
  if (value.every((it) => typeof it === "number")) return { tag: "reals", val: value };
  if (value.every((it) => typeof it === "boolean")) return { tag: "booleans", val: value };
  return { tag: "texts", val: value.map(text) };
}

/** @param {Record<string, unknown>} [given] */
export function attributes(given = {}) {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  return entries.map(([key, value]) => ({ key: text(key), value: tagged(value) }));
}

/**
 * @param {string} name
 * @param {Record<string, unknown>} first Its attributes.
 * @param {(span: object) => unknown} work
 */
export async function span(name, first, work) {
  const started = tracing.Span.start(text(name), "internal", enclosing.getStore()?.span ?? null);
  /** Work that outlives the span must not touch its handle. */
  const open = { span: /** @type {Project.Span | null} */ (started) };
  const handle = {
    set: (/** @type {Record<string, unknown>} */ more) =>
      open.span?.setAttributes(attributes(more)),
    /** @param {string} event @param {Record<string, unknown>} [details] */
    event: (event, details) => open.span?.addEvent(text(event), attributes(details)),
  };
  try {
    handle.set(first);
    return await enclosing.run(open, work, handle);
  } catch (error) {
    started.setStatus({ tag: "error", val: text(error) });
    throw error;
  } finally {
    open.span = null;
    started[Symbol.dispose]();
  }
}
