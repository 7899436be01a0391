// The list of traces. It holds still: newer and older ones come when the reader asks.

import { getTraces } from "./api.js";
import { h, paint } from "./dom.js";
import { toRequest } from "./filters.js";
import { address } from "./route.js";
import { dollars, marks } from "./waterfall.js";
import { badge, counted, duration, row, when } from "./widgets.js";

/** @import { Choices, Summary } from "./api.js" */

/**
 * Always three lines, so that a run that ends moves no other row.
 * @param {Summary} summary
 * @param {string} href
 * @param {boolean} current
 */
function traceRow(summary, href, current) {
  const { run, tokens, cause, caveat } = summary;
  const facts = [
    duration(summary.duration),
    run?.steps ? counted(run.steps, "step") : counted(summary.spans, "span"),
    tokens && counted(tokens.input + tokens.output, "token"),
    dollars(summary),
    summary.caller,
  ];
  const ending = run?.ending ?? (!cause && !caveat && "ok");
  return row(
    href,
    current,
    h(
      "span",
      { class: "title" },
      h("strong", {}, summary.name),
      h("time", {}, when(summary.started)),
    ),
    h("span", { class: "facts" }, facts.filter(Boolean).join(" · ")),
    h(
      "span",
      { class: "badges" },
      ending && badge(ending, ["ok", "completed"].includes(ending) ? "good" : "bad"),
      ...marks(summary),
      cause !== ending && cause && h("span", { class: "cause", title: cause }, cause),
    ),
  );
}

/** @param {HTMLElement} list */
export function listing(list) {
  /** @type {Map<string, Summary>} */
  let rows = new Map();
  /** @type {Choices} */
  let choices = { tool: [], caller: [], outcome: [] };
  /** @type {string | null} */
  let next = null;
  let [filters, revision, currentId] = [new URLSearchParams(), "", ""];
  const newer = h("button", { type: "button", hidden: true }, "Show newer");
  const older = h("button", { type: "button", class: "older", hidden: true }, "Show older");
  const count = h("span", { class: "facts" });
  const status = h("div", { class: "status" }, count, newer);

  function draw(id = currentId) {
    currentId = id;
    const all = [...rows.values()];
    paint(list, [all, id, String(filters)], () =>
      all.map((it) => traceRow(it, address("traces", it.id, filters), it.id === id)),
    );
    count.textContent = `${next ? "The latest " : ""}${counted(rows.size, "trace")}`;
    older.hidden = !next;
  }

  /** @param {number} position */
  const focusRow = (position) =>
    /** @type {HTMLElement} */ (list.children[position] ?? list).focus();

  /**
   * @param {URLSearchParams} wanted
   * @param {string} latest The history's revision.
   * @param {boolean} afresh Whether the reader asked for the newest.
   */
  async function load(wanted, latest, afresh) {
    afresh ||= String(wanted) !== String(filters) || rows.size === 0;
    if (!afresh && latest === revision) return;
    const page = await getTraces(toRequest(wanted));
    [filters, revision, choices] = [wanted, latest, page.choices];
    if (afresh) [rows, next] = [new Map(), page.next];
    for (const each of page.traces) if (afresh || rows.has(each.id)) rows.set(each.id, each);
    newer.hidden = page.traces.every((each) => rows.has(each.id));
  }

  newer.addEventListener("click", async () => {
    await load(filters, revision, true);
    draw();
    focusRow(0);
  });
  older.addEventListener("click", async () => {
    const [request, asked, known] = [toRequest(filters), rows, rows.size];
    request.set("after", next ?? "");
    const page = await getTraces(request);
    if (rows !== asked) return;
    next = page.next;
    for (const each of page.traces) rows.set(each.id, each);
    draw();
    focusRow(Math.min(known, rows.size - 1));
  });
  const first = () => [...rows.keys()][0] ?? "";
  return { status, older, load, draw, first, choices: () => choices };
}
