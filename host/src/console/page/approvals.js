// Writes that this user's hosts hold until someone decides.

import { decide, getApprovals } from "./api.js";
import { h, paint } from "./dom.js";
import { address } from "./route.js";
import { badge, empty, when } from "./widgets.js";

/** @import { Pending } from "./api.js" */

/**
 * A card keeps its place and its size once it is settled, so that no other's Approve button
 * slides under the pointer.
 * @param {Pending} write
 */
function approvalCard({ id, tool, caller, details, since, expires, trace_id }) {
  const approve = h("button", { type: "button", class: "primary" }, "Approve");
  const decline = h("button", { type: "button" }, "Decline");
  const actions = h("div", { class: "actions decision", role: "status" }, approve, decline);
  const times = `Held at ${when(Date.parse(since))} · expires at ${when(Date.parse(expires))}`;
  const element = h(
    "article",
    { class: "card", tabindex: "-1", "data-key": id },
    h("div", { class: "heading" }, h("h2", {}, tool), badge(`called by ${caller ?? "a client"}`)),
    h("p", { class: "facts" }, `${times} · `, h("code", {}, id)),
    h("pre", {}, details),
    actions,
  );
  let open = true;

  /**
   * @param {string} verdict
   * @param {"plain" | "good" | "bad"} tone
   */
  function settle(verdict, tone) {
    if (actions.contains(document.activeElement)) element.focus({ preventScroll: true });
    const trace = h("a", { class: "end", href: address("traces", trace_id) }, "Open trace →");
    actions.replaceChildren(badge(verdict, tone), trace);
  }

  /** @param {"approve" | "decline"} decision */
  async function send(decision) {
    if (!open) return;
    open = false;
    try {
      await decide(id, decision);
      settle(`${decision}d`, decision === "approve" ? "good" : "bad");
    } catch (error) {
      settle(/** @type {Error} */ (error).message, "bad");
    }
  }
  approve.addEventListener("click", () => send("approve"));
  decline.addEventListener("click", () => send("decline"));

  function lapse() {
    if (open) settle("no longer waiting", "plain");
    open = false;
  }
  return { element, lapse };
}

/** @param {() => void} refresh */
export function approvalsSection(refresh) {
  const [top, list] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const inside = h("div", { class: "stack" }, top, list);
  const element = h("section", { class: "detail cards approvals", tabindex: "-1" }, inside);
  /** @type {Map<string, ReturnType<typeof approvalCard>>} */
  const cards = new Map();
  /** @type {Pending[]} */
  let pending = [];
  let [asking, trouble] = [false, ""];

  /** Apart from the page's other questions, since a host that is stuck answers late. */
  async function poll() {
    if (asking) return;
    asking = true;
    const before = JSON.stringify([pending, trouble]);
    try {
      [pending, trouble] = [await getApprovals(), ""];
    } catch (error) {
      trouble = /** @type {Error} */ (error).message;
    }
    asking = false;
    if (before !== JSON.stringify([pending, trouble])) refresh();
  }

  /**
   * @param {unknown} _state
   * @param {unknown} _route
   * @param {boolean} moved
   */
  function update(_state, _route, moved) {
    if (moved) {
      cards.clear();
      list.replaceChildren();
    }
    for (const write of pending.filter(({ id }) => !cards.has(id))) {
      const card = approvalCard(write);
      cards.set(write.id, card);
      list.append(card.element);
    }
    for (const [id, card] of cards) if (!pending.some((write) => write.id === id)) card.lapse();
    const advice = "When a manifest says approve, a write waits here until you decide.";
    const warning = "Nothing is sent until you approve it. The oldest is first.";
    paint(top, [cards.size > 0, trouble], () => [
      ...(cards.size
        ? [h("h1", {}, "Approvals"), h("p", { class: "help" }, warning)]
        : [empty("Nothing is waiting", h("p", {}, advice))]),
      trouble && h("pre", { class: "bad" }, trouble),
    ]);
  }
  return { element, update, poll, waiting: () => pending.length };
}
