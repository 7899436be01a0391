// The folder's components: their tools, grants and load errors.

import { activity } from "./activity.js";
import { getActivity } from "./api.js";
import { caller } from "./caller.js";
import { h, mount, paint } from "./dom.js";
import { address, pin } from "./route.js";
import { badge, empty, row, snippet, split, table } from "./widgets.js";

/** @import { Component, State, Tool } from "./api.js" */
/** @import { Route } from "./route.js" */
/** @typedef {{key: string, component: Component, tool?: Tool}} Entry */

/**
 * An entry per tool, or one for the file when it serves none.
 * @param {Component} component
 * @returns {Entry[]}
 */
function entries(component) {
  const tools = component.tools.map((tool) => ({ key: tool.name, component, tool }));
  return tools.length ? tools : [{ key: component.file, component }];
}

/** @param {Component} component */
function status({ state, error, warnings }) {
  if (state === "loading") return badge("loading");
  if (error) return badge(state === "failed" ? "failed" : "error", "bad");
  return warnings.length > 0 && badge("warning", "warn");
}

/**
 * @param {Component} component
 * @param {Entry | undefined} chosen
 */
function group(component, chosen) {
  const rows = entries(component).map(({ key, tool }) => {
    const about = tool ? tool.description : component.error;
    const name = tool ? h("strong", { class: "mono" }, key) : h("span", {}, "No tools");
    const line = about && h("span", { class: "facts" }, about.split("\n")[0]);
    return row(address("tools", key), key === chosen?.key, name, line);
  });
  const title = h("h2", {}, h("span", {}, component.file), status(component));
  return h("div", { class: "group" }, title, ...rows);
}

/** @param {Entry} entry */
function introduction({ key, component, tool }) {
  const hints = tool?.annotations;
  return [
    h(
      "div",
      { class: "heading" },
      h("h1", { class: "mono" }, key),
      hints?.readOnlyHint && badge("says it only reads"),
      hints?.destructiveHint && !hints.readOnlyHint && badge("says it is destructive", "warn"),
      !tool && status(component),
    ),
    tool?.title && h("strong", {}, tool.title),
    tool?.description && h("p", { class: "description" }, tool.description),
    component.error && h("pre", { class: "bad" }, component.error),
    ...component.warnings.map((warning) => h("pre", { class: "warn" }, warning)),
  ];
}

/** @param {Entry} entry */
function reference({ component, tool }) {
  if (!tool && component.state !== "serving") return [];
  const grants = component.grants.map((grant) => h("li", {}, h("code", {}, grant)));
  const schemas = Object.entries({ Input: tool?.inputSchema, Output: tool?.outputSchema });
  return [
    h(
      "section",
      { class: "card", "aria-label": "Grants" },
      h("h2", {}, "Grants"),
      grants.length
        ? h("ul", {}, ...grants)
        : h("p", { class: "help" }, "None: no files, no network, no environment."),
    ),
    h(
      "section",
      { class: "card" },
      h("h2", {}, "Component"),
      table([
        ["file", component.file],
        ["service", component.service],
        ["limits", component.limits],
        ["digest", component.digest],
      ]),
      ...schemas.map(([name, schema]) => {
        const text = schema && h("pre", {}, JSON.stringify(schema, null, 2));
        return text && h("details", {}, h("summary", {}, `${name} schema`), text);
      }),
    ),
  ];
}

/** @param {string} folder */
const welcome = (folder) =>
  empty(
    "No tools yet",
    h("p", {}, "Put a .wasm component in ", h("code", {}, folder), ", or start one:"),
    snippet("belljar new weather --lang rust"),
  );

/**
 * Why `item` is not there: the errors of the components that could have had it.
 * @param {string} item
 * @param {Component[]} components
 */
function absence(item, components) {
  const failing = components.filter((component) => component.error);
  const owners = failing.filter(({ file }) => item.startsWith(file.split(".")[0]));
  const reasons = (owners.length ? owners : failing).map(({ file, error }) =>
    h("pre", { class: "bad" }, `${file}: ${error}`),
  );
  const loading = components.some((component) => component.state === "loading");
  const gone = loading ? "Components are still loading." : "No component in the folder has it.";
  const back = h("a", { href: address("tools") }, "See the tools that are");
  return empty(`${item} is not being served`, !owners.length && h("p", {}, gone), ...reasons, back);
}

export function toolsSection() {
  const { element, list, body, arrange } = split("tools");
  const above = h("div", { class: "stack introduction" });
  const form = h("div");
  const [recent, facts] = [h("div"), h("div", { class: "stack" })];
  const beside = h("div", { class: "stack" }, recent, facts);
  body.append(above, h("div", { class: "columns" }, form, beside));

  /** @type {Map<string, ReturnType<typeof caller>>} */
  const callers = new Map();
  /** Files in the order in which they were first seen, so that a new one moves no other. */
  const order = new Map();
  let activityShown = "";

  /** @param {Tool} tool */
  function callerOf(tool) {
    const kept = callers.get(tool.name) ?? caller(tool.name);
    callers.set(tool.name, kept);
    kept.follow(tool.inputSchema);
    return kept.element;
  }

  /**
   * @param {string} name
   * @param {string} revision
   */
  async function showActivity(name, revision) {
    if (activityShown === `${revision} ${name}`) return;
    const calls = name && (await getActivity(name));
    activityShown = `${revision} ${name}`;
    paint(recent, [name, calls], () => [calls && activity(name, calls)]);
  }

  /**
   * @param {State} state
   * @param {Route} route
   */
  async function update({ folder, components, revision }, route) {
    const errorsFirst = components.toSorted((a, b) => Number(!a.error) - Number(!b.error));
    for (const { file } of errorsFirst) order.set(file, order.get(file) ?? order.size);
    const listed = components.toSorted((a, b) => order.get(a.file) - order.get(b.file));
    const all = listed.flatMap(entries);
    const { item } = route;
    const chosen = all.find(({ key, component }) => !item || [key, component.file].includes(item));
    if (chosen && chosen.key !== item) pin(route, chosen.key);
    arrange(route, all.length === 0);
    paint(list, [listed, chosen?.key], () => listed.map((each) => group(each, chosen)));
    const unserved = !chosen && [item, components.map(({ state, error }) => [state, error])];
    paint(above, chosen ?? unserved, () => {
      if (chosen) return introduction(chosen);
      return [all.length ? absence(item, components) : welcome(folder)];
    });
    paint(facts, chosen ?? null, () => (chosen ? reference(chosen) : []));
    if (chosen?.tool) mount(form, callerOf(chosen.tool));
    else form.replaceChildren();
    await showActivity(chosen?.tool?.name ?? "", revision);
  }
  return { element, update };
}
