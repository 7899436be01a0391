// Small pieces that several sections show.

import { h, withArrowKeys } from "./dom.js";
import { address, changed, isChosen } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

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
 * The time of day, with the date unless it is today's.
 * @param {number} milliseconds
 */
export function when(milliseconds) {
  const date = new Date(milliseconds);
  const today = date.toDateString() === new Date().toDateString();
  const day = date.toLocaleDateString(undefined, { month: "short", day: "numeric" });
  return `${today ? "" : `${day}, `}${date.toLocaleTimeString()}`;
}

/** @param {Record<string, string | false | null | undefined>} values Empty ones are left out. */
export function figures(values) {
  const all = Object.entries(values).map(
    ([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value)),
  );
  return h("dl", { class: "figures" }, ...all);
}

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
  const list = withArrowKeys(h("div", { tabindex: "-1" }));
  const aside = h("aside", { "aria-label": `All ${section}` }, list);
  const body = h("div");
  const back = h("a", { class: "back" }, `← All ${section}`);
  const detail = h("section", { class: "detail", tabindex: "-1" }, back, body);
  const element = h("div", { class: `split ${section}` }, aside, detail);

  /**
   * @param {Route} route
   * @param {boolean} bare Whether there is nothing to list.
   */
  function arrange(route, bare) {
    element.classList.toggle("chosen", isChosen(route));
    element.classList.toggle("bare", bare);
    back.href = address(section, route.item, changed(route.query, { list: "1" }));
  }
  return { element, aside, list, body, arrange };
}
