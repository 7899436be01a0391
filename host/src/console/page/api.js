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
 * @typedef {object} Denial
 * @property {string} component
 * @property {string} capability
 * @property {string} what
 * @property {string | null} command The `belljar grant` that would allow it.
 * @property {string} note What to know before running that, or why there is none.
 *
 * @typedef {{denial: Denial, count: number, last: number, trace_id: string}} Tally
 *
 * @typedef {{state: "building", command: string} | {state: "built", seconds: number}
 *   | {state: "failed", error: string, output: string}} Build
 *
 * @typedef {object} State
 * @property {Build | null} build Only under `belljar dev`.
 * @property {string} folder
 * @property {string[]} troubles What is wrong with the folder, the settings or the history.
 * @property {string} revision Changes whenever the history does.
 * @property {Component[]} components
 * @property {Tally[]} denials
 *
 * @typedef {object} Pending A held write. Times are in RFC 3339.
 * @property {string} id
 * @property {string | null} caller
 * @property {string} tool
 * @property {string} details
 * @property {string} trace_id
 * @property {string} since
 * @property {string} expires
 *
 * @typedef {object} Activity A tool's latest calls, oldest first.
 * @property {{trace_id: string, started: number, duration: number, outcome: string,
 *   failed: boolean}[]} calls
 * @property {number} errors
 * @property {number | null} p95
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
 * @property {string | null} cause Of the first error.
 * @property {[string, number][]} marks Each mark's name and count.
 * @property {[string, string] | null} caveat Why it is not whole: a name, and what that means.
 * @property {string | null} caller
 * @property {{steps: number | null, ending: string | null} | null} run
 * @property {Tokens | null} tokens
 * @property {number | null} cost
 * @property {number | null} pretend_cost What a mock model would have cost.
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
 * @property {string | null} cause
 * @property {string[]} marks
 * @property {Tokens | null} tokens
 * @property {Pairs} attributes
 * @property {Pairs} resource
 * @property {Note[]} events
 * @property {Note[]} logs
 *
 * @typedef {{id: string, tool: string, text: string}} Recording
 * @typedef {{summary: Summary, spans: Span[], logs: Note[], denials: Denial[],
 *   recordings: Recording[]}} Trace
 * @typedef {{same: boolean, result: {kind: string, text: string}, differences: string[],
 *   caveats: string[], waterfall: string}} Replay
 * @typedef {{tool: string[], caller: string[], outcome: string[]}} Choices
 * @typedef {{traces: Summary[], next: string | null, choices: Choices}} Listing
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

/**
 * @param {URLSearchParams} filter
 * @returns {Promise<Listing>}
 */
export const getTraces = (filter) => request(`traces?${filter}`);

/**
 * @param {string} name
 * @returns {Promise<Activity>}
 */
export const getActivity = (name) => request(`tools/${encodeURIComponent(name)}`);

/**
 * @param {string} id
 * @returns {Promise<Trace | null>}
 */
export const getTrace = (id) => request(`traces/${encodeURIComponent(id)}`);

/**
 * @param {string} name
 * @param {string} body The arguments, as JSON text.
 * @param {AbortSignal} signal Cancels the call.
 * @returns {Promise<Outcome>}
 */
export const callTool = (name, body, signal) =>
  request(`tools/${encodeURIComponent(name)}`, { method: "POST", body, signal });

/** @returns {Promise<Pending[]>} */
export const getApprovals = () => request("approvals");

/**
 * @param {string} id
 * @param {"approve" | "decline"} decision
 * @returns {Promise<Pending>}
 */
export const decide = (id, decision) =>
  request(`approvals/${encodeURIComponent(id)}/${decision}`, { method: "POST" });

/**
 * @param {string} id
 * @returns {Promise<Replay>}
 */
export const replay = (id) => request(`calls/${encodeURIComponent(id)}/replay`, { method: "POST" });
