// Recent traces, from this host and from whatever sends OTLP here.

import { getTrace, getTraces } from "./api.js";
import { h, paint } from "./dom.js";
import { troubles, waterfall } from "./waterfall.js";
import { address, counted, duration, empty, row, snippet, split } from "./widgets.js";

/** @import { State, Summary } from "./api.js" */

/**
 * @param {Summary} summary
 * @param {boolean} current
 */
function traceRow(summary, current) {
  const time = new Date(summary.started).toLocaleTimeString();
  const facts = [time, duration(summary.duration), counted(summary.spans, "span")];
  return row(
    address("traces", summary.id),
    current,
    h("strong", {}, summary.name),
    h("span", { class: "facts" }, facts.join(" · ")),
    h("span", { class: "badges" }, ...troubles(summary)),
  );
}

const welcome = () =>
  empty(
    "No traces yet",
    h("p", {}, "Call a tool here, or send the traces of an agent or another Belljar:"),
    snippet(`export OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}`),
  );

const missing = () =>
  empty("No such trace", h("p", {}, "It was not sampled, or newer ones have taken its place."));

export function tracesSection() {
  const { element, list, body } = split("traces");
  body.className = "stack";
  /** @type {Set<string>} */
  const opened = new Set();
  /** @type {string | undefined} */
  let shown;

  /**
   * With no trace chosen, follows the newest until one of its spans is opened.
   * @param {State} _state
   * @param {string} item
   */
  async function update(_state, item) {
    const summaries = await getTraces();
    const id = item || (opened.size ? shown : summaries[0]?.id);
    const trace = id ? await getTrace(id) : null;
    if (id !== shown) opened.clear();
    shown = id;
    element.classList.toggle("chosen", Boolean(item));
    element.classList.toggle("bare", summaries.length === 0);
    paint(list, [summaries, id], () => summaries.map((each) => traceRow(each, each.id === id)));
    paint(body, [trace, id], () =>
      trace ? waterfall(trace, opened) : [id ? missing() : welcome()],
    );
  }
  return { element, update };
}
