// Building the page. Every string goes in as a text node, never as markup.

/** @typedef {Node | string | false | null | undefined} Child */

// U+FE0E and U+FE0F only choose how an emoji is drawn.
const INVISIBLE = /(?![\t\n\r]|\ufe0e|\ufe0f)[\p{Cc}\p{Cf}\p{DI}\u2028\u2029]/gu;

/**
 * Spells out characters that are unseen, or that reorder their neighbours.
 * @param {Child[]} children
 */
function visible(children) {
  const spell = (/** @type {string} */ found) => `\\u{${found.codePointAt(0)?.toString(16)}}`;
  return children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? child.replace(INVISIBLE, spell) : child;
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean>} attributes False leaves an attribute out.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...visible(children));
  return element;
}

/** @type {WeakMap<Element, string>} */
const painted = new WeakMap();

/**
 * Fills `element` anew if `data` changed, so that polling disturbs no selection. Focus returns
 * to the element with the same `data-key`, or else stays in the same pane.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child[]} build
 */
export function paint(element, data, build) {
  const version = JSON.stringify(data);
  if (painted.get(element) === version) return;
  painted.set(element, version);
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...visible(build()));
  const lists = [element.closest(".list"), ...element.querySelectorAll(".list")];
  for (const list of lists) if (list) setStop(list);
  if (!focused || focused === element) return;
  const key = CSS.escape(focused.getAttribute("data-key") ?? "");
  const successor =
    element.querySelector(`[data-key="${key}"]`) ??
    element.querySelector('[data-key][tabindex="0"]') ??
    element.closest("[tabindex]");
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * Makes `child` the only child, and leaves it alone if it already is.
 * @param {Element} parent
 * @param {Element} child
 */
export function mount(parent, child) {
  if (child.parentNode !== parent) parent.replaceChildren(child);
}

/** @param {Element} list */
const rowsOf = (list) => [...list.querySelectorAll(".row, summary[data-key]")];

/**
 * Leaves one row of `list` in the Tab key's path.
 * @param {Element} list
 * @param {Element} [stop] By default the current row, or else the first.
 */
function setStop(list, stop) {
  const rows = rowsOf(list);
  stop ??= rows.find((row) => row.ariaCurrent) ?? rows[0];
  for (const row of rows) row.setAttribute("tabindex", row === stop ? "0" : "-1");
}

/**
 * Makes `list` one stop for the Tab key. The arrow keys, Home and End move between its rows.
 * @param {HTMLElement} list
 */
export function withArrowKeys(list) {
  list.classList.add("list");
  list.addEventListener("focusin", (event) => {
    const row = rowsOf(list).find((each) => each === event.target);
    if (row) setStop(list, row);
  });
  list.addEventListener("keydown", (event) => {
    const rows = rowsOf(list);
    const at = rows.findIndex((row) => row === event.target);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[event.key];
    const row = at >= 0 && to !== undefined && rows[to];
    if (!(row instanceof HTMLElement)) return;
    event.preventDefault();
    row.focus();
  });
  return list;
}
