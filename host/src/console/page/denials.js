// What the sandbox refused, and the manifest lines that would allow it.

import { h, paint } from "./dom.js";
import { badge, counted, empty, snippet } from "./widgets.js";

/** @import { Denial, State } from "./api.js" */

/**
 * One card for each distinct denial, the latest first.
 * @param {Denial[]} denials
 */
export function denialCards(denials) {
  /** @type {Map<string, Denial & {times: number}>} */
  const distinct = new Map();
  for (const denial of [...denials].reverse()) {
    const key = JSON.stringify([denial.component, denial.capability, denial.what]);
    distinct.set(key, { ...denial, times: (distinct.get(key)?.times ?? 0) + 1 });
  }
  return [...distinct.values()].map(({ component, capability, what, grant, times }) => {
    const manifest = h("code", {}, `${component.replace(/\.wasm$/, "")}.toml`);
    const remedy = grant
      ? [h("p", { class: "help" }, "To allow it, put this in ", manifest, ":"), snippet(grant)]
      : [h("p", { class: "help" }, "No manifest can allow this.")];
    const heading = h(
      "div",
      { class: "heading" },
      h("h2", {}, component),
      badge(`${capability} denied`, "warn"),
      times > 1 && h("span", { class: "end facts" }, counted(times, "time")),
    );
    return h("article", { class: "card denial" }, heading, h("code", {}, what), ...remedy);
  });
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
        ? [h("h1", {}, "Denials"), h("p", { class: "help" }, warning), ...denialCards(denials)]
        : [empty("Nothing has been denied", h("p", {}, advice))],
    );
  }
  return { element, update };
}
