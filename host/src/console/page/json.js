// JSON whose numbers keep their digits, since a JavaScript number would round a 64-bit integer.

/** @typedef {{rawJSON: (text: string) => object, isRawJSON: (value: unknown) => boolean}} Raw */

const { rawJSON, isRawJSON } = /** @type {JSON & Raw} */ (JSON);

/**
 * `JSON.stringify` writes the result's numbers as they were written.
 * @param {string} text
 * @returns {unknown}
 */
export const parse = (text) =>
  JSON.parse(text, (_, value, /** @type {{source: string} | undefined} */ context = undefined) =>
    typeof value === "number" ? rawJSON(context?.source ?? String(value)) : value,
  );

/** @param {unknown} value */
export const isNumber = (value) => isRawJSON(value);

/**
 * @param {unknown} value
 * @returns {value is object}
 */
const isCompound = (value) => typeof value === "object" && value !== null && !isNumber(value);

/**
 * @param {unknown} value
 * @returns {Map<string, unknown>}
 */
export const membersOf = (value) => new Map(isCompound(value) ? Object.entries(value) : []);

/**
 * Whether `whole` says all that `part` does. A null is not the same as a member left out.
 * @param {unknown} whole
 * @param {unknown} part
 * @returns {boolean}
 */
export function covers(whole, part) {
  if (!isCompound(part)) return JSON.stringify(whole) === JSON.stringify(part);
  if (!isCompound(whole) || Array.isArray(whole) !== Array.isArray(part)) return false;
  const members = membersOf(whole);
  return Object.entries(part).every(([key, value]) => covers(members.get(key), value));
}
