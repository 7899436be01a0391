// What a project throws, as the contract's errors.
import { inspect } from "node:util";
import tracing from "belljar:tool/tracing@0.1.0";
import { text } from "./text.js";

const FRAME = /^ *at (?:(.*) \()?<input>:(\d+):(\d+)\)?$/gm;

Error.stackTraceLimit = 30;

/** For each line of the bundle that is the author's: their file and line, from each column on. */
export const source = { lines: /** @type {Record<string, [number, string][]>} */ ({}) };

/** The same as the template's `ToolError`. @param {string} kind @param {string} message */
export const toolError = (kind, message) =>
  Object.assign(new Error(message), { name: "ToolError", kind });

/** The author's own places in a stack trace, innermost first. @param {string} stack */
export function ownFrames(stack) {
  return [...stack.matchAll(FRAME)].flatMap(([, name = "<anonymous>", line, column]) => {
    const place = source.lines[line]?.findLast(([from]) => from <= +column)?.[1];
    return place ? [name === "<anonymous>" ? place : `${place}, in ${name}`] : [];
  });
}

/** @param {unknown} thrown */
export function explain(thrown) {
  if (!(thrown instanceof Error)) {
    const message = typeof thrown === "string" ? thrown : inspect(thrown);
    return { kind: "Error", message: message.toWellFormed(), frames: [] };
  }
  const [kind, frames] = [String(thrown.name), ownFrames(String(thrown.stack))];
  // All that `fetch` says itself is "fetch failed".
  const cause = thrown.cause instanceof Error ? `: ${thrown.cause.message}` : "";
  const message = `${kind}: ${thrown.message}${cause}${frames.length ? ` (${frames[0]})` : ""}`;
  return { kind: kind.toWellFormed(), message: message.toWellFormed(), frames };
}

/** @param {unknown} thrown */
export function failure(thrown) {
  if (thrown instanceof Error && thrown.name === "ToolError" && "kind" in thrown) {
    const [kind, message] = [thrown.kind, thrown.message].map(text);
    if (kind === "invalid_arguments") return { tag: "invalid-arguments", val: message };
    return { tag: "failed", val: { kind, message } };
  }
  const { kind, message, frames } = explain(thrown);
  // The log is always exported, so it leaves out the error's text, which may hold a user's data.
  tracing.log("error", [kind, ...frames].join("\n  at "), []);
  return { tag: "failed", val: { kind, message } };
}
