// Shows the section that the address names, and keeps it current.

import { getState } from "./api.js";
import { denialsSection } from "./denials.js";
import { h, mount, paint } from "./dom.js";
import { toolsSection } from "./tools.js";
import { tracesSection } from "./traces.js";
import { badge } from "./widgets.js";

/** @import { State } from "./api.js" */

const POLL_MILLISECONDS = 1000;

const sections = [
  { name: "tools", title: "Tools", ...toolsSection() },
  { name: "traces", title: "Traces", ...tracesSection() },
  { name: "denials", title: "Denials", ...denialsSection() },
];

const [nav, folder, trouble, main] = ["nav", ".folder", ".trouble", "main"].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);

/**
 * @param {State} state
 * @param {string} current
 */
function paintHeader(state, current) {
  const failed = state.components.filter((component) => component.error).length;
  const denied = state.denials.length;
  paint(folder, state.folder, () => [state.folder]);
  paint(nav, [current, failed, denied], () =>
    sections.map(({ name, title }) =>
      h(
        "a",
        { href: `#/${name}`, "data-key": name, "aria-current": name === current && "page" },
        title,
        name === "tools" && failed > 0 && badge(`${failed} failed`, "bad"),
        name === "denials" && denied > 0 && badge(String(denied), "warn"),
      ),
    ),
  );
}

/** @param {boolean} moved Whether the user has just gone to this address. */
async function refresh(moved) {
  try {
    const state = await getState();
    const [, name, item = ""] = location.hash.split("/");
    const section = sections.find((each) => each.name === name) ?? sections[0];
    await section.update(state, decodeURIComponent(item));
    paintHeader(state, section.name);
    mount(main, section.element);
    paint(trouble, "", () => []);
    if (moved && item) {
      const detail = /** @type {HTMLElement | null} */ (main.querySelector(".detail"));
      main.querySelector(".row[aria-current]")?.scrollIntoView({ block: "nearest" });
      detail?.scrollTo(0, 0);
      detail?.focus();
    }
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    paint(trouble, message, () => [message]);
  }
}

// One refresh at a time, so that a slow answer never paints over a newer one.
let latest = Promise.resolve();
const enqueue = (/** @type {boolean} */ moved) => (latest = latest.then(() => refresh(moved)));

async function poll() {
  if (!document.hidden) await enqueue(false);
  setTimeout(poll, POLL_MILLISECONDS);
}

addEventListener("hashchange", () => enqueue(true));
poll();
