// A tool's form. What was typed and returned outlives a reload of the page or of the component.

import { callTool } from "./api.js";
import { h } from "./dom.js";
import { objectField } from "./fields.js";
import { jsonField } from "./inputs.js";
import { covers, parse } from "./json.js";
import { result } from "./result.js";
import { address } from "./route.js";

/** @import { Outcome, Schema } from "./api.js" */
/** @typedef {{text: string, asJson: boolean}} Typed */

const NO_FIT = "The fields cannot hold this JSON, so it stays as JSON. Mend it, or clear it.";

/**
 * A value that this tab remembers. Arguments can be private, so they are not in the address.
 * @template T
 * @param {string} key
 * @returns {{get: () => T | null, set: (value: T | null) => void}}
 */
function remembered(key) {
  return {
    get: () => JSON.parse(sessionStorage.getItem(key) ?? "null"),
    set(value) {
      try {
        sessionStorage.setItem(key, JSON.stringify(value));
      } catch {
        // Too large to remember; an earlier value must not come back in its place.
        sessionStorage.removeItem(key);
      }
    },
  };
}

/**
 * Arguments as fields or as JSON. Switching loses nothing.
 * @param {string} name
 */
function editor(name) {
  /** @type {ReturnType<typeof remembered<Typed>>} */
  const memory = remembered(`arguments ${name}`);
  let [schemaText, fields] = ["", objectField({})];
  const json = jsonField(false);
  json.element.ariaLabel = "Arguments as JSON";
  const inputs = h("div");
  const asJson = h("input", { type: "checkbox" });
  const refusal = h("pre", { class: "warn", hidden: true }, NO_FIT);
  const read = () => (inputs.contains(json.element) ? json : fields).read() ?? "{}";

  /** @param {string} text */
  function fill(text) {
    try {
      fields.write(parse(text));
      return covers(parse(fields.read() ?? "{}"), parse(text));
    } catch {
      return false;
    }
  }

  /** @param {Typed} typed */
  function show({ text, asJson: wanted }) {
    json.type(text);
    asJson.checked = wanted || !fill(text);
    refusal.hidden = asJson.checked === wanted;
    inputs.replaceChildren(asJson.checked ? json.element : fields.element);
  }

  const save = () => memory.set({ text: read(), asJson: asJson.checked });
  for (const type of ["input", "click"]) inputs.addEventListener(type, save);
  asJson.addEventListener("change", () => {
    show({ text: read(), asJson: asJson.checked });
    save();
  });

  /** @param {Schema} schema */
  function follow(schema) {
    if (schemaText === JSON.stringify(schema)) return;
    const typed = schemaText ? { text: read(), asJson: asJson.checked } : memory.get();
    [schemaText, fields] = [JSON.stringify(schema), objectField(schema)];
    if (typed) show(typed);
    else inputs.replaceChildren(fields.element);
  }
  return { inputs, asJson, refusal, read, follow };
}

/** @param {string} name */
export function caller(name) {
  /** @type {ReturnType<typeof remembered<Outcome>>} */
  const memory = remembered(`result ${name}`);
  const { inputs, asJson, refusal, read, follow } = editor(name);
  const submit = h("button", { class: "primary" }, "Call");
  const cancel = h("button", { type: "button", hidden: true }, "Cancel");
  const choice = h("label", {}, asJson, "Edit as JSON");
  const actions = h("div", { class: "actions" }, submit, cancel, choice);
  const form = h("form", { class: "card", "aria-label": "Arguments" }, inputs, actions, refusal);
  const output = h("section", { class: "card result", "aria-label": "Result", role: "status" });
  const earlier = memory.get();
  if (earlier) output.append(...result(earlier));

  let running = new AbortController();
  cancel.addEventListener("click", () => running.abort());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // A disabled button would lose the keyboard's focus.
    if (submit.ariaDisabled) return;
    [submit.ariaDisabled, cancel.hidden, running] = ["true", false, new AbortController()];
    const held = h("a", { class: "held", href: address("approvals") }, "A write awaits approval →");
    output.replaceChildren(h("p", { class: "help" }, "Calling… ", held));
    memory.set(null);
    try {
      const outcome = await callTool(name, read(), running.signal);
      memory.set(outcome);
      output.replaceChildren(...result(outcome));
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      const cancelled = h(
        "p",
        { class: "help" },
        "Cancelled. What it had already done stays done.",
      );
      output.replaceChildren(
        running.signal.aborted ? cancelled : h("pre", { class: "bad" }, message),
      );
    }
    if (document.activeElement === cancel) submit.focus();
    [submit.ariaDisabled, cancel.hidden] = [null, true];
    output.scrollIntoView({ block: "nearest" });
  });
  return { element: h("div", { class: "stack" }, form, output), follow };
}
