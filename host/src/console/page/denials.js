// What the sandbox refused, and what would allow it.

import { h, paint } from "./dom.js";
import { address } from "./route.js";
import { badge, counted, empty, snippet, when } from "./widgets.js";

/** @import { Denial, State, Tally } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @param {Denial} denial */
function remedy({ command, note }) {
  const how = command ? [h("p", { class: "help" }, "To allow it, run:"), snippet(command)] : [];
  return note ? [...how, h("p", { class: "help" }, note)] : how;
}

/**
 * @param {Denial} denial
 * @param {Child} [aside]
 */
export function denialCard(denial, aside) {
  const { component, capability, what } = denial;
  const title = [h("h2", {}, component), badge(`${capability} denied`, "warn"), aside];
  const heading = h("div", { class: "heading" }, ...title);
  return h("article", { class: "card" }, heading, h("code", {}, what), ...remedy(denial));
}

/** @param {Tally} tally */
function tallyCard({ denial, count, last, trace_id }) {
  const link = { class: "end facts", href: address("traces", trace_id), "data-key": denial.what };
  const often = count === 1 ? "Once," : `${counted(count, "time")}, last`;
  return denialCard(denial, h("a", link, `${often} at ${when(last)} →`));
}

export function denialsSection() {
  const list = h("div", { class: "stack" });
  const element = h("section", { class: "detail cards denials", tabindex: "-1" }, list);
  /** Denials in the order in which this visit first saw them, so that a new one moves no other. */
  const order = new Map();

  /**
   * @param {State} state
   * @param {unknown} _route
   * @param {boolean} moved
   */
  function update({ denials }, _route, moved) {
    const key = (/** @type {Tally} */ tally) => JSON.stringify(tally.denial);
    if (moved) order.clear();
    for (const tally of denials) order.set(key(tally), order.get(key(tally)) ?? order.size);
    const listed = denials.toSorted((a, b) => order.get(key(a)) - order.get(key(b)));
    const advice = "When a tool reaches for what its manifest does not grant, it shows here.";
    const warning =
      "Grant only what you expect the tool to need. A card clears once it is granted.";
    paint(list, listed, () =>
      listed.length
        ? [h("h1", {}, "Denials"), h("p", { class: "help" }, warning), ...listed.map(tallyCard)]
        : [empty("Nothing is being denied", h("p", {}, advice))],
    );
  }
  return { element, update };
}
