// The controls that narrow the list of traces. Their values live in the address.

import { h, paint } from "./dom.js";

/** @import { Choices } from "./api.js" */

const KEYS = ["id", "tool", "caller", "outcome", "mark", "within", "before", "handshakes"];
const MARKS = ["denied", "repeat", "retry", "cycle", "recorded"];
/** @type {Record<string, [title: string, minutes: number]>} */
const PERIODS = {
  "15m": ["Last 15 minutes", 15],
  "1h": ["Last hour", 60],
  "1d": ["Last 24 hours", 24 * 60],
  "7d": ["Last 7 days", 7 * 24 * 60],
};

/**
 * The filters among an address's values.
 * @param {URLSearchParams} query
 */
export const filtersIn = (query) =>
  new URLSearchParams([...query].filter(([key]) => KEYS.includes(key)));

/**
 * The same, as the server takes them.
 * @param {URLSearchParams} filters
 */
export function toRequest(filters) {
  const request = new URLSearchParams(filters);
  const minutes = PERIODS[filters.get("within") ?? ""]?.[1];
  const until = Date.parse(filters.get("before") ?? "");
  if (minutes) request.set("since", String(Date.now() - minutes * 60_000));
  if (until >= 0) request.set("until", String(until));
  return request;
}

/** @param {(filters: URLSearchParams) => void} apply */
export function filterForm(apply) {
  const select = (/** @type {string} */ name, /** @type {string} */ label) =>
    h("select", { name, "aria-label": label });
  const selects = {
    tool: select("tool", "Tool"),
    caller: select("caller", "Caller"),
    outcome: select("outcome", "Outcome"),
    mark: select("mark", "Mark"),
    within: select("within", "Time"),
  };
  const hint = "Call or trace id";
  const id = h("input", { name: "id", type: "search", placeholder: hint, "aria-label": hint });
  const before = h("input", { name: "before", type: "datetime-local" });
  const handshakes = h("input", { name: "handshakes", type: "checkbox", value: "true" });
  const element = h(
    "form",
    { class: "filters", role: "search", autocomplete: "off" },
    id,
    ...Object.values(selects),
    h("label", {}, handshakes, "Handshakes"),
    h("label", { class: "before" }, "Before", before),
  );
  element.addEventListener("submit", (event) => event.preventDefault());
  element.addEventListener("input", () => {
    const values = [...new FormData(element)].map(([key, value]) => [key, String(value).trim()]);
    apply(new URLSearchParams(values.filter(([, value]) => value)));
  });

  /**
   * @param {URLSearchParams} filters
   * @param {Choices} choices
   * @param {boolean} moved Whether the address changed by other means, such as Back.
   */
  function show(filters, choices, moved) {
    const outcome = ["failed", ...choices.outcome];
    /** @type {Record<string, string[]>} */
    const offered = { ...choices, outcome, mark: MARKS, within: Object.keys(PERIODS) };
    // What the user is working on is ahead of the address.
    const idle = (/** @type {Element} */ control) => moved || control !== document.activeElement;
    for (const [name, control] of Object.entries(selects).filter(([, each]) => idle(each))) {
      const chosen = filters.get(name) ?? "";
      const values = [...new Set(["", ...offered[name], chosen])];
      const any = `Any ${control.ariaLabel?.toLowerCase()}`;
      const title = (/** @type {string} */ value) =>
        (name === "within" && PERIODS[value]?.[0]) || value || any;
      paint(control, values, () => values.map((value) => h("option", { value }, title(value))));
      control.value = chosen;
    }
    for (const input of [id, before].filter(idle)) input.value = filters.get(input.name) ?? "";
    if (idle(handshakes)) handshakes.checked = filters.has("handshakes");
  }
  return { element, show };
}
