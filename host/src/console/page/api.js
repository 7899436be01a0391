// The console's server, and the shapes that it sends.

/**
 * @typedef {object} Schema
 * @property {string | string[]} [type]
 * @property {string} [description]
 * @property {unknown} [default]
 * @property {unknown[]} [enum]
 * @property {Schema[]} [anyOf]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {Schema} [items]
 * @property {Schema[]} [prefixItems]
 *
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} [title]
 * @property {string} [description]
 * @property {Schema} inputSchema
 * @property {Schema} [outputSchema]
 * @property {{readOnlyHint?: boolean, destructiveHint?: boolean}} [annotations]
 *
 * @typedef {object} Component
 * @property {string} file
 * @property {string} service
 * @property {string | null} digest
 * @property {"serving" | "loading" | "failed"} state
 * @property {string | null} error
 * @property {string[]} warnings
 * @property {string[]} grants
 * @property {string | null} limits
 * @property {Tool[]} tools
 *
 * @typedef {{component: string, capability: string, what: string, grant: string}} Denial
 * @typedef {{folder: string, components: Component[], denials: Denial[]}} State
 *
 * @typedef {object} Block One piece of MCP content.
 * @property {string} type
 * @property {string} [text]
 * @property {string} [data]
 * @property {string} [mimeType]
 * @property {string} [uri]
 * @property {{uri: string, mimeType?: string, text?: string, blob?: string}} [resource]
 *
 * @typedef {object} Outcome
 * @property {boolean} failed
 * @property {Block[]} content
 * @property {string | null} structured
 * @property {string} trace_id
 * @property {Denial[]} denials
 *
 * @typedef {{input: number, output: number}} Tokens
 * @typedef {[string, string][]} Pairs
 *
 * @typedef {object} Summary Times are in milliseconds.
 * @property {string} id
 * @property {string} name
 * @property {string[]} services
 * @property {number} started
 * @property {number} duration
 * @property {number} spans
 * @property {number} errors
 * @property {number} repeats
 * @property {Tokens | null} tokens
 * @property {number | null} cost
 *
 * @typedef {{offset: number, level: string, text: string, attributes: Pairs}} Note
 *
 * @typedef {object} Span
 * @property {string} id
 * @property {number} depth
 * @property {string} name
 * @property {string} service
 * @property {string} kind
 * @property {number} offset
 * @property {number} duration
 * @property {string | null} error
 * @property {string[]} marks
 * @property {Tokens | null} tokens
 * @property {Pairs} attributes
 * @property {Pairs} resource
 * @property {Note[]} events
 * @property {Note[]} logs
 *
 * @typedef {{summary: Summary, spans: Span[]}} Trace
 */

const token = new URLSearchParams(location.search).get("token");

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The console does not answer. Start it again, and open the URL it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @returns {Promise<State>} */
export const getState = () => request("state");

/** @returns {Promise<Summary[]>} */
export const getTraces = () => request("traces");

/**
 * @param {string} id
 * @returns {Promise<Trace | null>}
 */
export const getTrace = (id) => request(`traces/${encodeURIComponent(id)}`);

/**
 * @param {string} name
 * @param {string} body The arguments, as JSON text.
 * @returns {Promise<Outcome>}
 */
export const callTool = (name, body) =>
  request(`tools/${encodeURIComponent(name)}`, { method: "POST", body });
