// A recorded call: its exchanges, and running it again.

import { replay } from "./api.js";
import { h } from "./dom.js";
import { badge } from "./widgets.js";

/** @import { Recording, Replay } from "./api.js" */

/** @param {Replay} outcome */
const verdict = ({ same, result, differences, caveats, waterfall }) => [
  h("p", {}, same ? badge("did the same", "good") : badge("did not do the same", "bad")),
  ...differences.map((difference) => h("pre", { class: "bad" }, difference)),
  h("pre", {}, `${result.kind}: ${result.text}`),
  h("pre", { class: "drawn", tabindex: "0" }, waterfall),
  ...caveats.map((caveat) => h("p", { class: "help" }, caveat)),
];

/**
 * @param {Recording} recording
 * @param {boolean} open
 */
export function recordingCard({ id, tool, text }, open) {
  const button = h("button", { type: "button", class: "end" }, "Replay");
  const output = h("div", { class: "stack", role: "status" });
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    output.replaceChildren(h("p", { class: "help" }, "Replaying. Nothing is sent."));
    try {
      output.replaceChildren(...verdict(await replay(id)));
    } catch (error) {
      output.replaceChildren(h("pre", { class: "bad" }, /** @type {Error} */ (error).message));
    }
    button.ariaDisabled = null;
  });
  const title = [h("h2", {}, `Recording of ${tool}`), h("code", { class: "facts" }, id)];
  return h(
    "section",
    { class: "card recording" },
    h("div", { class: "heading" }, ...title, button),
    output,
    h("details", { open }, h("summary", {}, "Exchanges"), h("pre", { tabindex: "0" }, text)),
  );
}
