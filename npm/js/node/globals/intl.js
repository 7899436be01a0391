// Intl, and the methods that depend on a locale.
/** @import { Options } from "../intl/settings.js" */
import { failingAll, unsupported } from "../errors.js";
import { compare } from "../intl/collation.js";
import { DATE, formatDate, TIME } from "../intl/dates.js";
import { formatNumber } from "../intl/numbers.js";
import { expose, patch } from "./expose.js";

const BOTH = { ...DATE, ...TIME };

/** A flag, or a character with its marks and whatever is joined to it. */
const GRAPHEME = /\r\n|\p{RI}{2}|[^](?:\u200d\p{Extended_Pictographic}|[\p{M}\p{EMod}\u200d])*/gu;

/**
 * A formatter can always be made, since packages do that while they load. It fails when used.
 * @param {string} name
 * @param {(locales: unknown, options: Options) => object} methods
 */
const formatter = (name, methods = () => ({})) => ({
  /** @param {unknown} locales */
  [name]: function (locales, options = {}) {
    return {
      ...failingAll(`Intl.${name}`, ["format", "formatRange", "formatToParts", "of", "select"]),
      resolvedOptions: () => ({ locale: "en-US", timeZone: "UTC", ...options }),
      ...methods(locales, options),
    };
  },
});

const Intl = {
  ...formatter("NumberFormat", (locales, options) => ({
    format: (/** @type {number} */ number) => formatNumber(number, locales, options),
  })),
  ...formatter("DateTimeFormat", (locales, options) => ({
    format: (date = Date.now()) => formatDate(new Date(date), locales, options, DATE, BOTH),
  })),
  ...formatter("Collator", (locales, options) => ({
    compare: (/** @type {string} */ a, /** @type {string} */ b) => compare(a, b, locales, options),
  })),
  ...formatter("Segmenter", (_, { granularity = "grapheme" }) => ({
    /** @param {string} input */
    segment(input) {
      if (granularity !== "grapheme") throw unsupported(`Intl.Segmenter by ${granularity}`);
      return Array.from(input.matchAll(GRAPHEME), (found) => ({
        segment: found[0],
        index: found.index,
        input,
      }));
    },
  })),
  ...formatter("DisplayNames"),
  ...formatter("ListFormat"),
  ...formatter("PluralRules"),
  ...formatter("RelativeTimeFormat"),
  ...failingAll("Intl", ["Locale", "getCanonicalLocales", "supportedValuesOf"]),
};
expose({ Intl });

for (const { prototype } of [Number, BigInt]) {
  patch(prototype, {
    /** @this {number} @param {unknown} locales @param {Options} [options] */
    toLocaleString(locales, options) {
      return formatNumber(this.valueOf(), locales, options);
    },
  });
}

const DATE_METHODS = { toLocaleString: BOTH, toLocaleDateString: DATE, toLocaleTimeString: TIME };
for (const [name, usual] of Object.entries(DATE_METHODS)) {
  patch(Date.prototype, {
    /** @this {Date} @param {unknown} locales @param {Options} [options] */
    [name](locales, options) {
      return formatDate(this, locales, options, /** @type {Options} */ (usual));
    },
  });
}

patch(String.prototype, {
  /** @param {string} other @param {unknown} locales @param {Options} [options] */
  localeCompare(other, locales, options) {
    return compare(this, other, locales, options);
  },
});
