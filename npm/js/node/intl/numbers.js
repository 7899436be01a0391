// Numbers as American English writes them.
import { requireKnown } from "./settings.js";

const KNOWN = {
  style: /^(decimal|percent|currency)$/,
  currency: /^(USD|EUR|GBP)$/i,
  useGrouping: /^(true|false)$/,
  minimumFractionDigits: /^\d+$/,
  maximumFractionDigits: /^\d+$/,
};
/** @type {Record<string, string>} */
const SYMBOLS = { USD: "$", EUR: "€", GBP: "£" };
/** The fewest and most fraction digits. @type {Record<string, number[]>} */
const DIGITS = { decimal: [0, 3], percent: [0, 0], currency: [2, 2] };

/**
 * Rounds the decimal digits, half away from zero.
 * @param {number | bigint} number
 * @param {number} places
 */
function scaled(number, places) {
  const [, whole, fraction = "", exponent = 0] =
    /(\d+)(?:\.(\d+))?(?:e(.+))?/.exec(String(number)) ?? [];
  const shift = BigInt(places + Number(exponent) - fraction.length);
  const digits = BigInt(whole + fraction);
  return shift >= 0n ? digits * 10n ** shift : (digits + 10n ** -shift / 2n) / 10n ** -shift;
}

/**
 * @param {number | bigint} number
 * @param {unknown} [locales]
 * @param {import("./settings.js").Options} options
 */
export function formatNumber(number, locales, options = {}) {
  requireKnown(locales, options, KNOWN);
  if (!Number.isFinite(Number(number))) return String(number).replace("Infinity", "∞");
  const { style = "decimal", currency, useGrouping = true } = options;
  const most =
    options.maximumFractionDigits ?? Math.max(DIGITS[style][1], options.minimumFractionDigits ?? 0);
  const fewest = options.minimumFractionDigits ?? Math.min(DIGITS[style][0], most);
  const percent = style === "percent";
  const digits = String(scaled(number, most + (percent ? 2 : 0))).padStart(most + 1, "0");
  const whole = digits.slice(0, digits.length - most);
  const fraction = digits.slice(whole.length).replace(/0+$/, "").padEnd(fewest, "0");
  return [
    number < 0 ? "-" : "",
    style === "currency" ? SYMBOLS[currency.toUpperCase()] : "",
    useGrouping ? whole.replace(/\B(?=(\d{3})+$)/g, ",") : whole,
    fraction && `.${fraction}`,
    percent ? "%" : "",
  ].join("");
}
