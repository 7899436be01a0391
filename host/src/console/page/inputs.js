// Inputs for single values. Each is read as JSON text.

import { h } from "./dom.js";
import { isNumber } from "./json.js";

/**
 * @typedef {object} Field
 * @property {HTMLElement} element
 * @property {() => string | undefined} read
 * @property {(value: unknown) => void} write Takes what `parse` gives, and ignores what cannot fit.
 */

export const INTEGER = String.raw`-?(0|[1-9]\d*)`;
export const NUMBER = String.raw`${INTEGER}(\.\d+)?([eE][+\-]?\d+)?`;

/**
 * @param {unknown[]} values
 * @param {boolean} required
 * @returns {Field}
 */
export function choice(values, required) {
  const options = values.map((value) => {
    const json = JSON.stringify(value);
    return h("option", { value: json }, typeof value === "string" ? value : json);
  });
  const element = h("select", {}, !required && h("option", { value: "" }, "(not set)"), ...options);
  /** @param {unknown} value */
  function write(value) {
    element.value = JSON.stringify(value) ?? "";
    if (element.selectedIndex < 0) element.selectedIndex = 0;
  }
  return { element, read: () => element.value || undefined, write };
}

/**
 * @param {boolean} required
 * @returns {Field}
 */
export function text(required) {
  const element = h("textarea", { rows: "1", spellcheck: "false" });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.form?.requestSubmit();
  });
  const read = () => (element.value || required ? JSON.stringify(element.value) : undefined);
  return { element, read, write: (it) => (element.value = typeof it === "string" ? it : "") };
}

/**
 * @param {string} digits
 * @param {string[]} words What it takes besides numbers.
 * @param {boolean} required
 * @returns {Field}
 */
export function number(digits, words, required) {
  const pattern = [digits, ...words].join("|");
  const title = digits === INTEGER ? "A whole number, such as 42" : "A number, such as 0.5";
  const element = h("input", { pattern, title, required, autocomplete: "off" });
  const read = () =>
    words.includes(element.value) ? JSON.stringify(element.value) : element.value || undefined;
  /** @param {unknown} value */
  function write(value) {
    element.value = isNumber(value)
      ? JSON.stringify(value)
      : (words.find((it) => it === value) ?? "");
  }
  return { element, read, write };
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
  function type(json) {
    element.value = json;
    check();
  }
  element.addEventListener("input", check);
  const write = (/** @type {unknown} */ value) => type(JSON.stringify(value) ?? "");
  return { element, type, write, read: () => element.value.trim() || undefined };
}
