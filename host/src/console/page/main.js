// Shows the section that the address names, and keeps it current.

import { getState } from "./api.js";
import { approvalsSection } from "./approvals.js";
import { paintBuild } from "./build.js";
import { denialsSection } from "./denials.js";
import { h, mount, paint } from "./dom.js";
import { address, currentRoute, isChosen } from "./route.js";
import { toolsSection } from "./tools.js";
import { tracesSection } from "./traces.js";
import { badge } from "./widgets.js";

/** @import { State } from "./api.js" */
/** @import { Route } from "./route.js" */

const POLL_MILLISECONDS = 1000;

// One refresh at a time, so that a slow answer never paints over a newer one.
let latest = Promise.resolve();
const enqueue = (moved = false) => (latest = latest.then(() => refresh(moved)));

const approvals = approvalsSection(enqueue);
const sections = [
  { name: "tools", title: "Tools", ...toolsSection() },
  { name: "traces", title: "Traces", ...tracesSection(enqueue) },
  { name: "denials", title: "Denials", ...denialsSection() },
  { name: "approvals", title: "Approvals", ...approvals },
];

const [nav, folder, trouble, build, main] = ["nav", ".folder", ".trouble", ".build", "main"].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);

/**
 * @param {State} state
 * @param {string} current
 */
function paintHeader(state, current) {
  const failed = state.components.filter((component) => component.error).length;
  const [denied, waiting] = [state.denials.length, approvals.waiting()];
  main.classList.toggle("holding", waiting > 0);
  paint(folder, state.folder, () => [state.folder]);
  paintBuild(build, state.build);
  paint(nav, [current, failed, denied, waiting], () =>
    sections.map(({ name, title }) =>
      h(
        "a",
        { href: address(name), "data-key": name, "aria-current": name === current && "page" },
        title,
        name === "tools" && failed > 0 && badge(`${failed} failed`, "bad"),
        name === "denials" && denied > 0 && badge(String(denied), "warn"),
        name === "approvals" && waiting > 0 && badge(String(waiting), "bad"),
      ),
    ),
  );
}

/**
 * Puts the reader, and the keyboard, where the address points.
 * @param {Route} route
 */
function arrive(route) {
  const [row, detail] = [".row[aria-current]", ".detail"].map(
    (selector) => /** @type {HTMLElement | null} */ (main.querySelector(selector)),
  );
  row?.scrollIntoView({ block: "nearest" });
  detail?.scrollTo(0, 0);
  detail?.querySelector(".span[open]")?.scrollIntoView({ block: "nearest" });
  if (isChosen(route)) detail?.focus({ preventScroll: true });
  // The link that was followed has gone, or is in the pane that a narrow window now hides.
  else if (!nav.contains(document.activeElement)) (row ?? detail)?.focus();
}

/** @param {boolean} moved Whether the user has just gone to this address. */
async function refresh(moved) {
  /** @type {string[]} */
  const troubles = [];
  try {
    const state = await getState();
    troubles.push(...state.troubles);
    const route = currentRoute();
    const section = sections.find((each) => each.name === route.section) ?? sections[0];
    const first = main.querySelector("noscript") !== null;
    route.section = section.name;
    paintHeader(state, section.name);
    await section.update(state, route, moved);
    mount(main, section.element);
    if (moved || (first && isChosen(route))) arrive(route);
  } catch (error) {
    troubles.push(/** @type {Error} */ (error).message);
  }
  paint(trouble, troubles, () => [...new Set(troubles)].map((text) => h("p", {}, text)));
}

async function poll() {
  if (!document.hidden) {
    approvals.poll();
    await enqueue();
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

addEventListener("hashchange", () => enqueue(true));
poll();
