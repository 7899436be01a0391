// The folder's components: their tools, grants and load errors.

import { caller } from "./caller.js";
import { h, mount, paint } from "./dom.js";
import { address, badge, empty, row, snippet, split, table } from "./widgets.js";

/** @import { Component, State, Tool } from "./api.js" */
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

export function toolsSection() {
  const { element, list, body } = split("tools");
  const above = h("div", { class: "stack introduction" });
  const form = h("div");
  const beside = h("div", { class: "stack" });
  body.append(above, h("div", { class: "columns" }, form, beside));

  // What was typed and returned outlives a visit to the trace, and a reload of the component.
  /** @type {Map<string, {schema: string, element: HTMLElement}>} */
  const callers = new Map();

  /** @param {Tool} tool */
  function callerOf(tool) {
    const schema = JSON.stringify(tool.inputSchema);
    let kept = callers.get(tool.name);
    if (kept?.schema !== schema) kept = { schema, element: caller(tool) };
    callers.set(tool.name, kept);
    return kept.element;
  }

  /**
   * @param {State} state
   * @param {string} item
   */
  function update({ folder, components }, item) {
    const all = components.flatMap(entries);
    const chosen = all.find(({ key, component }) => !item || [key, component.file].includes(item));
    element.classList.toggle("chosen", Boolean(item));
    element.classList.toggle("bare", all.length === 0);
    const errorsFirst = components.toSorted((a, b) => Number(!a.error) - Number(!b.error));
    paint(list, [components, chosen?.key], () => errorsFirst.map((each) => group(each, chosen)));
    paint(above, chosen ?? [item, all.length], () => {
      if (chosen) return introduction(chosen);
      const advice = h("p", {}, "It was removed, or its component no longer loads.");
      return [all.length ? empty(`${item} is not being served`, advice) : welcome(folder)];
    });
    paint(beside, chosen ?? null, () => (chosen ? reference(chosen) : []));
    if (chosen?.tool) mount(form, callerOf(chosen.tool));
    else form.replaceChildren();
  }
  return { element, update };
}
