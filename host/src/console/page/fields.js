// Form fields from JSON Schema. Values are read as JSON text, since a JavaScript number would
// round a 64-bit integer. Checking them against the schema is the host's job.

import { h } from "./dom.js";

/** @import { Schema } from "./api.js" */
/** @typedef {{element: HTMLElement, read: () => string | undefined}} Field */

const MAX_DEPTH = 5;
const INTEGER = String.raw`-?(0|[1-9]\d*)`;
const NUMBER = String.raw`${INTEGER}(\.\d+)?([eE][+\-]?\d+)?`;

let fieldsMade = 0;

/**
 * The one type besides null that a schema allows, if there is just one.
 * @param {Schema} schema
 * @returns {Schema & {type?: string, nullable: boolean}}
 */
function narrow(schema) {
  const choices = Array.isArray(schema?.anyOf) ? schema.anyOf : [];
  const real = choices.filter((choice) => choice?.type !== "null");
  const merged = { ...(real.length === 1 ? real[0] : {}), ...schema };
  const all = [merged.type].flat();
  const types = all.filter((type) => type !== "null");
  const nullable = real.length < choices.length || types.length < all.length;
  return { ...merged, type: types.length === 1 ? types[0] : undefined, nullable };
}

/**
 * @param {unknown[]} values
 * @param {boolean} required
 * @returns {Field}
 */
function choice(values, required) {
  const options = values.map((value) => {
    const json = JSON.stringify(value);
    return h("option", { value: json }, typeof value === "string" ? value : json);
  });
  const element = h("select", {}, !required && h("option", { value: "" }, "(not set)"), ...options);
  return { element, read: () => element.value || undefined };
}

/**
 * @param {boolean} required
 * @returns {Field}
 */
function text(required) {
  const element = h("textarea", { rows: "1", spellcheck: "false" });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.form?.requestSubmit();
  });
  const read = () => (element.value || required ? JSON.stringify(element.value) : undefined);
  return { element, read };
}

/**
 * @param {string} pattern
 * @param {boolean} required
 * @returns {Field}
 */
function number(pattern, required) {
  const title = pattern === INTEGER ? "A whole number, such as 42" : "A number, such as 0.5";
  const element = h("input", { pattern, title, required, autocomplete: "off" });
  return { element, read: () => element.value || undefined };
}

/**
 * Any value, typed as JSON.
 * @param {boolean} required
 */
export function jsonField(required) {
  const element = h("textarea", { class: "json", spellcheck: "false", required });
  function check() {
    try {
      if (element.value.trim()) JSON.parse(element.value);
      element.setCustomValidity("");
    } catch (error) {
      element.setCustomValidity(`This is not JSON. ${error}`);
    }
  }
  /** @param {string} json */
  function write(json) {
    element.value = json;
    check();
  }
  element.addEventListener("input", check);
  return { element, write, read: () => element.value.trim() || undefined };
}

/**
 * Items that can be added and removed, up to `most`.
 * @param {string} name
 * @param {(position: number) => Field} make
 * @param {number} most
 */
function repeated(name, make, most) {
  /** @type {Set<Field>} */
  const items = new Set();
  const add = h("button", { type: "button", "aria-label": `Add to ${name}` }, "Add");
  let added = 0;
  add.addEventListener("click", () => {
    const item = make(++added);
    const remove = h("button", { type: "button", "aria-label": `Remove from ${name}` }, "Remove");
    const line = h("div", { class: "item" }, item.element, remove);
    remove.addEventListener("click", () => {
      items.delete(item);
      line.remove();
      add.hidden = false;
      add.focus();
    });
    items.add(item);
    add.before(line);
    add.hidden = items.size >= most;
    /** @type {HTMLElement} */ (line.querySelector("input, select, textarea, button")).focus();
  });
  const values = () => [...items].map((item) => item.read() ?? "null");
  return { element: h("div", { class: "items" }, add), values };
}

/**
 * A field for each property of an object.
 * @param {Schema} schema
 * @returns {Field}
 */
export function objectField(schema, depth = 0) {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const members = Object.entries(schema.properties ?? {}).map(([name, member]) => ({
    name,
    ...labelled(name, member, required.includes(name), depth + 1),
  }));
  const read = () => {
    const pairs = members.flatMap((member) => {
      const value = member.read() ?? (required.includes(member.name) ? "null" : undefined);
      return value === undefined ? [] : `${JSON.stringify(member.name)}: ${value}`;
    });
    return `{${pairs.join(", ")}}`;
  };
  return { element: h("div", { class: "fields" }, ...members.map((it) => it.element)), read };
}

/**
 * @param {string} name
 * @param {ReturnType<typeof narrow>} schema
 * @param {boolean} required
 * @param {number} depth
 * @returns {Field}
 */
function control(name, schema, required, depth) {
  const { type, items } = schema;
  if (Array.isArray(schema.enum)) return choice(schema.enum, required);
  if (type === "boolean") return choice([false, true], required);
  if (type === "string") return text(required);
  if (type === "integer") return number(INTEGER, required);
  if (type === "number") return number(NUMBER, required);
  if (depth < MAX_DEPTH && type === "object" && schema.properties) {
    if (required) return objectField(schema, depth);
    const { element, values } = repeated(name, () => objectField(schema, depth), 1);
    return { element, read: () => values()[0] };
  }
  if (depth < MAX_DEPTH && type === "array" && items && !schema.prefixItems) {
    const item = (/** @type {number} */ at) => labelled(`${name} ${at}`, items, true, depth + 1);
    const { element, values } = repeated(name, item, Infinity);
    const read = () => (required || values().length ? `[${values().join(", ")}]` : undefined);
    return { element, read };
  }
  return jsonField(required);
}

/**
 * @param {string} name
 * @param {Schema} declared
 * @param {boolean} listedAsRequired
 * @param {number} depth
 * @returns {Field}
 */
function labelled(name, declared, listedAsRequired, depth) {
  const schema = narrow(declared);
  const required = listedAsRequired && !schema.nullable;
  const { element, read } = control(name, schema, required, depth);
  const id = `field-${++fieldsMade}`;
  const facts = [
    element.matches(".json") ? "JSON" : schema.type,
    !required && "optional",
    (schema.default ?? null) !== null && `default ${JSON.stringify(schema.default)}`,
  ];
  const group = element instanceof HTMLDivElement;
  element.id = id;
  element.setAttribute("aria-labelledby", `${id}-name`);
  element.setAttribute("aria-describedby", `${id}-facts ${id}-help`);
  if (group) element.role = "group";
  const field = h(
    "div",
    { class: "field" },
    h("label", { id: `${id}-name`, for: !group && id }, name),
    h("span", { id: `${id}-facts`, class: "facts" }, facts.filter(Boolean).join(" · ")),
    h("p", { id: `${id}-help`, class: "help" }, String(schema.description ?? "")),
    element,
  );
  return { element: field, read };
}
