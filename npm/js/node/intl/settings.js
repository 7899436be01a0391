// QuickJS has no locale data, and the polyfills' is a 250 MB download. So there is American
// English in UTC, and whatever else is asked for fails by name.
import { unsupported } from "../errors.js";

/** @typedef {Record<string, any>} Options */

/**
 * @param {unknown} locales
 * @param {Options} options
 * @param {Record<string, RegExp>} known Each option's values.
 */
export function requireKnown(locales, options, known) {
  const [locale = "en"] = [locales ?? []].flat();
  if (!/^(en(-US)?|default)$/i.test(String(locale))) throw unsupported(`The locale ${locale}`);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || known[name]?.test(String(value))) continue;
    throw unsupported(`Formatting with ${name}: ${value}`);
  }
}
