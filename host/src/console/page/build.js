// What `belljar dev` is doing, above every section.

import { h, paint } from "./dom.js";

/** @import { Build } from "./api.js" */

/** @param {Build} build */
function headline(build) {
  switch (build.state) {
    case "building":
      return `Building with ${build.command}…`;
    case "built":
      return `Built in ${build.seconds.toFixed(1)} s. Save a file to build again.`;
    case "failed":
      return "The build failed. The tools stay as they were.";
  }
}

/**
 * @param {HTMLElement} element
 * @param {Build | null} build
 */
export function paintBuild(element, build) {
  element.dataset.state = build?.state;
  paint(element, build, () => [
    build && h("p", {}, headline(build)),
    build?.state === "failed" && h("pre", {}, `${build.output}\n${build.error}`.trim()),
  ]);
}
