// Connects tools.js to the host, through the contract in wit/.

import { log, Span } from "belljar:tool/tracing@0.1.0";
import { getEnvironment } from "wasi:cli/environment@0.2.0";

import "./engine.js";
import { ToolError, tools as definitions } from "./tools.js";

const LOGGED_FRAMES = 20;

/** @type {import("./tools.js").Host} */
const host = {
  get env() {
    return Object.fromEntries(getEnvironment());
  },

  async span(name, attributes, work) {
    const span = new Span(name);
    try {
      const entries = Object.entries(attributes);
      span.setAttributes(entries.map(([key, value]) => ({ key, value: tagged(value) })));
      return await work();
    } catch (error) {
      span.setStatus({ tag: "error", val: String(error) });
      throw error;
    } finally {
      span.end();
    }
  },
};

/**
 * @param {string | number | boolean} value
 * @returns {import("belljar:tool/tracing@0.1.0").Value}
 */
function tagged(value) {
  if (typeof value === "string") return { tag: "text", val: value };
  if (typeof value === "boolean") return { tag: "boolean", val: value };
  if (Number.isSafeInteger(value)) return { tag: "integer", val: BigInt(value) };
  return { tag: "real", val: value };
}

/** What the host calls. A thrown `{ tag, val }` is the contract's `error`. */
export const tools = {
  /** @returns {import("belljar:tool/tools@0.1.0").ToolInfo[]} */
  describe() {
    return Object.entries(definitions).map(([name, tool]) => {
      const { description, properties = {}, required = [] } = tool;
      const schema = { type: "object", properties, required, additionalProperties: false };
      return { name, description, inputSchema: JSON.stringify(schema), annotations: {} };
    });
  },

  /**
   * @param {string} name
   * @param {string} input
   * @returns {Promise<import("belljar:tool/tools@0.1.0").Output>}
   */
  async call(name, input) {
    if (!Object.hasOwn(definitions, name)) throw { tag: "not-found" };
    try {
      return output(await definitions[name].run(JSON.parse(input), host));
    } catch (thrown) {
      throw { tag: "failed", val: failure(thrown) };
    }
  },
};

/**
 * @param {unknown} result
 * @returns {import("belljar:tool/tools@0.1.0").Output}
 */
function output(result) {
  if (result === undefined) return { content: [] };
  if (typeof result === "string") return { content: [{ tag: "text", val: result }] };
  const json = JSON.stringify(result, plain);
  // Structured output must be an object.
  return { content: [], structured: json.startsWith("{") ? json : `{"result":${json}}` };
}

/**
 * JSON.stringify would write a Map or a Set as `{}`, and refuse a BigInt.
 * @param {string} _key
 * @param {unknown} value
 */
function plain(_key, value) {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return typeof value === "bigint" ? String(value) : value;
}

/**
 * Says where an unexpected error came from, and logs the way there.
 * @param {unknown} thrown
 */
function failure(thrown) {
  const error = thrown instanceof Error ? thrown : new Error(String(thrown));
  const kind = error.name;
  if (error instanceof ToolError) return { kind, message: error.message };
  const frames = (error.stack ?? "").matchAll(/^(.*)@component\.js:(\d+):\d+$/gm);
  const places = [...frames].flatMap(([, name, line]) => {
    const place = Reflect.get(globalThis, "sourceLines")[line]; // From bundle.config.js.
    return place ? [name ? `${place}, in ${name}` : place] : [];
  });
  // The log is always exported, so it leaves out the error's text, which may hold a user's data.
  log("error", [kind, ...places.slice(0, LOGGED_FRAMES)].join("\n  at "), []);
  return { kind, message: `${kind}: ${error.message}${places[0] ? ` (${places[0]})` : ""}` };
}
