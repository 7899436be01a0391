// A tool's latest calls, from every host of this folder: figures, and a bar for each.

import { h } from "./dom.js";
import { address } from "./route.js";
import { duration, figures, when } from "./widgets.js";

/** @import { Activity } from "./api.js" */

const BARS = 50;

/**
 * @param {string} name
 * @param {Activity} activity
 */
export function activity(name, { calls, errors, p95 }) {
  const drawn = calls.slice(-BARS);
  const longest = Math.max(...drawn.map((call) => call.duration)) || 1;
  const bars = drawn.map((call) => {
    const title = `${when(call.started)} · ${duration(call.duration)} · ${call.outcome}`;
    const href = address("traces", call.trace_id, new URLSearchParams({ tool: name }));
    const bar = h("a", { href, title, tabindex: "-1", class: call.failed ? "bad" : "good" });
    bar.style.setProperty("--height", `${(100 * call.duration) / longest}%`);
    return bar;
  });
  const href = address("traces", "", new URLSearchParams({ tool: name }));
  const all = p95 !== null && h("a", { class: "end", href, "data-key": "all" }, "See all →");
  return h(
    "section",
    { class: "card", "aria-label": "Recent calls" },
    h("div", { class: "heading" }, h("h2", {}, "Recent calls"), all),
    p95 === null
      ? h("p", { class: "help" }, "None yet.")
      : figures({ Calls: String(calls.length), Errors: String(errors), p95: duration(p95) }),
    p95 !== null && h("div", { class: "chart", "aria-hidden": "true" }, ...bars),
  );
}
