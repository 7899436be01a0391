// Form fields from JSON Schema. Values are read as JSON text, since a JavaScript number would
// round a 64-bit integer. Checking them against the schema is the host's job.

import { h } from "./dom.js";
import { INTEGER, NUMBER, choice, jsonField, number, text } from "./inputs.js";
import { membersOf, parse } from "./json.js";

/** @import { Schema } from "./api.js" */
/** @import { Field } from "./inputs.js" */

const MAX_DEPTH = 5;
/** A longer list stays JSON. */
const MAX_ITEMS = 200;

const isFloatWord = (/** @type {string} */ word) => /^(NaN|-?Infinity)$/.test(word);

let fieldsMade = 0;

/**
 * The one type besides null that a schema allows, if there is just one.
 * @param {Schema} schema
 * @returns {Schema & {type?: string, nullable: boolean, words?: string[]}}
 */
function narrow(schema) {
  const choices = Array.isArray(schema?.anyOf) ? schema.anyOf : [];
  const real = choices.filter((choice) => choice?.type !== "null");
  // A float is a number, or one of the words for what JSON's numbers cannot say.
  const words = real[1]?.enum?.map(String);
  const float = real.length === 2 && real[0]?.type === "number" && words?.every(isFloatWord);
  const only = real.length === 1 ? narrow(real[0]) : {};
  const merged = { ...(float ? { type: "number", words } : only), ...schema };
  const all = [merged.type].flat();
  const types = all.filter((type) => type !== "null");
  const nullable = real.length < choices.length || types.length < all.length;
  return { ...merged, type: types.length === 1 ? types[0] : undefined, nullable };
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
  const element = h("div", { class: "items" }, add);
  let added = 0;
  function append() {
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
    return { item, line };
  }
  add.addEventListener("click", () => {
    const first = append().line.querySelector("input, select, textarea, button");
    /** @type {HTMLElement} */ (first).focus();
  });
  /** @param {unknown[]} values */
  function fill(values) {
    items.clear();
    element.replaceChildren(add);
    [added, add.hidden] = [0, false];
    for (const value of values.slice(0, MAX_ITEMS)) append().item.write(value);
  }
  return { element, fill, values: () => [...items].map((item) => item.read() ?? "null") };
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
  /** @param {unknown} value */
  function write(value) {
    const given = membersOf(value);
    for (const member of members) member.write(given.get(member.name));
  }
  const element = h("div", { class: "fields" }, ...members.map((it) => it.element));
  return { element, read, write };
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
  if (type === "integer") return number(INTEGER, [], required);
  if (type === "number") return number(NUMBER, schema.words ?? [], required);
  if (depth < MAX_DEPTH && type === "object" && schema.properties) {
    if (required) return objectField(schema, depth);
    const { element, fill, values } = repeated(name, () => objectField(schema, depth), 1);
    return { element, read: () => values()[0], write: (value) => fill(value ? [value] : []) };
  }
  if (depth < MAX_DEPTH && type === "array" && items && !schema.prefixItems) {
    const item = (/** @type {number} */ at) => labelled(`${name} ${at}`, items, true, depth + 1);
    const { element, fill, values } = repeated(name, item, Infinity);
    const read = () => (required || values().length ? `[${values().join(", ")}]` : undefined);
    return { element, read, write: (value) => fill(Array.isArray(value) ? value : []) };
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
  const { element, read, write } = control(name, schema, required, depth);
  // An optional field gets its default by being left out. A required one must say it.
  const preset =
    required && "default" in schema ? parse(JSON.stringify(schema.default)) : undefined;
  if (preset !== undefined) write(preset);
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
  return { element: field, read, write: (value) => write(value === undefined ? preset : value) };
}
