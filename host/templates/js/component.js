// Connects tools.js to the host, through the contract in wit/.

import { Span } from "belljar:tool/tracing@0.1.0";
import { getEnvironment } from "wasi:cli/environment@0.2.0";

import { tools as definitions } from "./tools.js";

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
      const result = await definitions[name].run(JSON.parse(input), host);
      if (typeof result === "string") return { content: [{ tag: "text", val: result }] };
      return { content: [], structured: JSON.stringify(result) };
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      throw { tag: "failed", val: { kind: error.name, message: error.message } };
    }
  },
};
