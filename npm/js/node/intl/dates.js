// Dates as American English writes them, in UTC.
/** @import { Options } from "./settings.js" */
import { requireKnown } from "./settings.js";

const NUMERIC = /^(numeric|2-digit)$/;
const KNOWN = {
  ...Object.fromEntries(["year", "day", "hour", "minute", "second"].map((part) => [part, NUMERIC])),
  weekday: /^(long|short)$/,
  month: /^(numeric|2-digit|long|short)$/,
  hour12: /^(true|false)$/,
  timeZone: /^(Etc\/)?(UTC|GMT)$/i,
  timeZoneName: /^short$/,
};
const MONTHS =
  "January February March April May June July August September October November December".split(
    " ",
  );
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** @param {number} number @param {string} [form] */
const digits = (number, form) =>
  form && (form === "2-digit" ? `0${number}`.slice(-2) : String(number));
/** @param {string} name @param {string} [form] */
const word = (name, form) => form && (form === "short" ? name.slice(0, 3) : name);
/** @param {string} separator @param {unknown[]} parts */
const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);

/** @param {Date} date @param {Options} options */
function calendarPart(date, { weekday, month, day, year }) {
  const [dayText, yearText] = [digits(date.getUTCDate(), day), digits(date.getUTCFullYear(), year)];
  const rest = /long|short/.test(month)
    ? joined(
        day ? ", " : " ",
        joined(" ", word(MONTHS[date.getUTCMonth()], month), dayText),
        yearText,
      )
    : joined("/", digits(date.getUTCMonth() + 1, month), dayText, yearText);
  return joined(", ", word(WEEKDAYS[date.getUTCDay()], weekday), rest);
}

/** @param {Date} date @param {Options} options */
function clockPart(date, { hour, minute, second, hour12 = true, timeZoneName }) {
  const hours = date.getUTCHours();
  const time = joined(
    ":",
    hour12 ? digits(hours % 12 || 12, hour) : hour && digits(hours, "2-digit"),
    minute && digits(date.getUTCMinutes(), "2-digit"),
    second && digits(date.getUTCSeconds(), "2-digit"),
  );
  return joined(" ", time, hour && hour12 && (hours < 12 ? "AM" : "PM"), timeZoneName && "UTC");
}

export const DATE = { year: "numeric", month: "numeric", day: "numeric" };
export const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };

/**
 * @param {Date} date @param {unknown} locales @param {Options} given
 * @param {Options} usual The parts to show if `given` names none of `wanted`.
 */
export function formatDate(date, locales, given = {}, usual = DATE, wanted = usual) {
  requireKnown(locales, given, KNOWN);
  if (Number.isNaN(date.getTime())) return "Invalid Date";
  const chosen = Object.keys(wanted).some((part) => given[part]) || (wanted.day && given.weekday);
  const options = chosen ? given : { ...given, ...usual };
  const separator = options.month === "long" ? " at " : ", ";
  return joined(separator, calendarPart(date, options), clockPart(date, options));
}
