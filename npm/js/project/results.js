// What a tool returns, as the contract's `output`.
import { text } from "./text.js";

/** Marks a block that the template's `image` and its kin made. */
const CONTENT = Symbol.for("belljar.content");

/** @param {any} value */
const isBlock = (value) => Boolean(value?.[CONTENT]);

/**
 * `JSON.stringify` alone would write a Map, a Set or an Error as `{}`, bytes as an object, and refuse
 * a BigInt.
 * @param {unknown} whole
 */
export function toJson(whole) {
  const json = JSON.stringify(whole, function (key, value) {
    // A Buffer has been through its own `toJSON` by now.
    if (this[key] instanceof Uint8Array) return this[key].toBase64();
    if (typeof value === "string") return value.toWellFormed();
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { ...value, name: value.name, message: value.message };
    return typeof value === "bigint" ? String(value) : value;
  });
  if (json === undefined) throw new TypeError(`JSON cannot hold a value of type ${typeof whole}`);
  return json;
}

/** @param {unknown} value */
export const structured = (value) => ({ content: [], structured: toJson(value) });

/** For a tool with no output schema. @param {unknown} result */
export function output(result) {
  if (result === undefined) return { content: [], structured: null };
  if (typeof result === "string" || isBlock(result)) return blocks([result]);
  if (Array.isArray(result) && result.some(isBlock)) return blocks(result);
  const json = toJson(result);
  // Structured output must be an object.
  return { content: [], structured: json.startsWith("{") ? json : `{"result":${json}}` };
}

/** @param {any[]} parts */
function blocks(parts) {
  return { content: parts.map(block), structured: null };
}

/** A value of the wrong type would trap on its way to the host. @param {any} part */
function block(part) {
  if (!isBlock(part)) {
    return { tag: "text", val: typeof part === "string" ? text(part) : toJson(part) };
  }
  const { type: tag, data, uri, name } = part;
  const mimeType = part.mimeType === undefined ? null : text(part.mimeType);
  if (tag === "link") {
    return {
      tag,
      val: { uri: text(uri), name: text(name), title: null, description: null, mimeType },
    };
  }
  if (tag === "embedded" && typeof data === "string") {
    return { tag, val: { uri: text(uri), mimeType, body: { tag: "text", val: text(data) } } };
  }
  if (!(data instanceof Uint8Array)) throw new TypeError(`${tag}() takes bytes, as a Uint8Array`);
  if (tag !== "embedded") return { tag, val: { data, mimeType: text(mimeType) } };
  return { tag, val: { uri: text(uri), mimeType, body: { tag: "binary", val: data } } };
}
