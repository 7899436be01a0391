// What the sandbox refused, and the manifest lines that would allow it.

import { h, paint } from "./dom.js";
import { badge, empty, snippet } from "./widgets.js";

/** @import { Denial, State } from "./api.js" */

/** @param {Denial} denial */
export function denialCard({ component, capability, what, grant }) {
  const manifest = h("code", {}, `${component}.toml`);
  // Where no manifest can help, the host sends a comment that says so.
  const remedy = /^#.*$/.test(grant)
    ? [h("p", { class: "help" }, grant.slice(1).trim())]
    : [h("p", { class: "help" }, "To allow it, add this to ", manifest, ":"), snippet(grant)];
  return h(
    "article",
    { class: "card" },
    h("div", { class: "heading" }, h("h2", {}, component), badge(`${capability} denied`, "warn")),
    h("code", {}, what),
    ...remedy,
  );
}

export function denialsSection() {
  const list = h("div", { class: "stack" });
  const element = h("section", { class: "detail denials", tabindex: "-1" }, list);

  /** @param {State} state */
  function update({ denials }) {
    const advice = "When a tool reaches for what its manifest does not grant, it shows here.";
    const warning = "The latest first. Grant only what you expect the tool to need.";
    paint(list, denials, () =>
      denials.length
        ? [
            h("h1", {}, "Denials"),
            h("p", { class: "help" }, warning),
            ...denials.map(denialCard).reverse(),
          ]
        : [empty("Nothing has been denied", h("p", {}, advice))],
    );
  }
  return { element, update };
}
