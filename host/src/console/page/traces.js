// Traces from this folder's history, and from whatever sends OTLP here.

import { getTrace } from "./api.js";
import { h, paint } from "./dom.js";
import { filterForm, filtersIn } from "./filters.js";
import { listing } from "./listing.js";
import { address, changed, currentRoute, pin, rewrite } from "./route.js";
import { waterfall } from "./waterfall.js";
import { empty, snippet, split } from "./widgets.js";

/** @import { State, Trace } from "./api.js" */
/** @import { Route } from "./route.js" */

const welcome = () =>
  empty(
    "No traces yet",
    h("p", {}, "Calls to this folder's tools show here, whichever host served them."),
    h("p", {}, "To see an agent's runs too, send its traces:"),
    snippet(`export OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}`),
  );

/**
 * @param {string} title
 * @param {string} advice
 */
const nothing = (title, advice) =>
  empty(title, h("p", {}, advice), h("a", { href: address("traces") }, "See all traces"));

const openSpans = () => new Set(currentRoute().query.get("spans")?.split(" "));

/** The address says which spans are open. */
const opened = {
  has: (/** @type {string} */ id) => openSpans().has(id),
  /**
   * @param {string} id
   * @param {boolean} open
   */
  set(id, open) {
    const [route, spans] = [currentRoute(), openSpans()];
    if (spans.has(id) === open) return;
    if (!spans.delete(id)) spans.add(id);
    rewrite({ ...route, query: changed(route.query, { spans: [...spans].join(" "), list: "" }) });
  },
};

/** @param {() => void} refresh */
export function tracesSection(refresh) {
  const { element, aside, list, body, arrange } = split("traces");
  const traces = listing(list);
  const form = filterForm((query) => {
    rewrite({ section: "traces", item: "", query });
    refresh();
  });
  aside.prepend(form.element, traces.status);
  aside.append(traces.older);
  const drawing = h("div", { class: "stack" });
  const more = h(
    "button",
    { type: "button", class: "more", hidden: true },
    "Show what has arrived",
  );
  body.append(drawing, more);

  /** @type {{id: string, revision: string, trace: Trace | null}} */
  let latest = { id: "", revision: "", trace: null };
  let [drawn, visit] = ["", 0];

  function draw() {
    const { trace } = latest;
    [drawn, more.hidden] = [JSON.stringify(trace), true];
    if (trace) paint(drawing, [drawn, visit], () => waterfall(trace, opened));
  }
  more.addEventListener("click", () => {
    /** @type {HTMLElement} */ (body.parentElement).focus({ preventScroll: true });
    draw();
  });

  /**
   * @param {State} state
   * @param {Route} route
   * @param {boolean} moved
   */
  async function update({ revision }, route, moved) {
    const filters = filtersIn(route.query);
    await traces.load(filters, revision, moved && (!route.item || !element.isConnected));
    if (!route.item && traces.first()) pin(route, traces.first());
    const id = route.item;
    const reading = id === latest.id && !moved && latest.trace !== null;
    if (id !== latest.id || revision !== latest.revision) {
      const trace = id ? await getTrace(id) : null;
      // A trace that is evicted stays until the reader leaves it.
      latest = { id, revision, trace: trace ?? (reading ? latest.trace : null) };
    }
    form.show(filters, traces.choices(), moved);
    traces.draw(latest.trace?.summary.id ?? id);
    arrange(route, false);
    if (moved) visit++;
    if (reading && openSpans().size) more.hidden = drawn === JSON.stringify(latest.trace);
    else draw();
    if (latest.trace) return;
    paint(drawing, [id, filters.size], () => {
      if (id) return [nothing("No such trace", "Newer ones may have taken its place.")];
      return [filters.size ? nothing("Nothing matches", "Try fewer filters.") : welcome()];
    });
  }
  return { element, update };
}
