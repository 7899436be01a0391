// Small pieces that several sections show.

import { h, withArrowKeys } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} text
 * @param {"plain" | "good" | "warn" | "bad"} tone
 */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (Math.abs(milliseconds) < 1) return `${Math.round(milliseconds * 1000)} µs`;
  if (Math.abs(milliseconds) < 1000) return `${milliseconds.toFixed(1)} ms`;
  return `${(milliseconds / 1000).toFixed(2)} s`;
}

/** @param {[string, Child][]} pairs */
export const table = (pairs) =>
  h("dl", {}, ...pairs.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("h1", {}, title), ...advice);

/**
 * Text to paste elsewhere, with a button that copies it as shown.
 * @param {string} text
 */
export function snippet(text) {
  const shown = h("pre", {}, text);
  const button = h("button", { type: "button" }, "Copy");
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(shown.textContent ?? "");
    button.textContent = "Copied";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  return h("div", { class: "snippet" }, shown, button);
}

/**
 * @param {string} section
 * @param {string} item
 */
export const address = (section, item) => `#/${section}/${encodeURIComponent(item)}`;

/**
 * A row of a section's list.
 * @param {string} href
 * @param {boolean} current
 * @param {Child[]} children
 */
export const row = (href, current, ...children) =>
  h("a", { class: "row", href, "data-key": href, "aria-current": current && "true" }, ...children);

/**
 * A list beside the chosen item. A narrow window shows one or the other.
 * @param {string} section
 */
export function split(section) {
  const list = withArrowKeys(h("aside", { "aria-label": `All ${section}` }));
  const body = h("div");
  const back = h("a", { class: "back", href: `#/${section}` }, `← All ${section}`);
  const detail = h("section", { class: "detail", tabindex: "-1" }, back, body);
  return { element: h("div", { class: `split ${section}` }, list, detail), list, body };
}
