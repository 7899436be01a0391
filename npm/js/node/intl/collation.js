// The order of words in a dictionary. QuickJS's own puts "Z" before "a".
import { requireKnown } from "./settings.js";

/** These languages sort as English does. */
const SAME_ORDER = /^(en|de|fr|it|nl|pt)(-(?!CA)[a-z]{2})?$|^en-CA$/i;
const OPTIONS = {
  numeric: /./,
  sensitivity: /^(base|accent|case|variant)$/,
  usage: /./,
  localeMatcher: /./,
  caseFirst: /^(false|lower)$/,
  ignorePunctuation: /^false$/,
};
/** Letters that Unicode does not take apart. @type {Record<string, string>} */
const JOINED = { ø: "o", ł: "l", đ: "d", ß: "ss", æ: "ae", œ: "oe" };
/** Unicode's order for what is neither a letter nor a digit. All of it comes before those. */
const PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
const RANKS = new Map(Array.from(PUNCTUATION, (mark, rank) => [mark, String.fromCharCode(rank)]));
/** How many of letters, accents and case count. @type {Record<string, number[]>} */
const LEVELS = { base: [0], accent: [0, 1], case: [0, 2], variant: [0, 1, 2] };

/** Letters, then accents, then case. @param {string} text @param {boolean} numeric */
function sortKeys(text, numeric) {
  const accented = text.normalize("NFD").replace(/[øłđßæœ]/gi, (letter) => {
    const plain = JOINED[letter.toLowerCase()];
    return `${letter in JOINED ? plain : plain.toUpperCase()}\u0338`;
  });
  const plain = accented.replace(/[\u0300-\u036f]/g, "");
  const letters = plain
    .toLowerCase()
    .replace(/[\s\p{P}\p{S}]/gu, (mark) => RANKS.get(mark) ?? `/${mark}`);
  return [
    numeric ? letters.replace(/\d+/g, (number) => number.padStart(32, "0")) : letters,
    accented.replace(/[^\u0300-\u036f]/g, "."),
    plain.replace(/[^]/g, (letter) => (letter === letter.toLowerCase() ? "0" : "1")),
  ];
}

/**
 * @param {unknown} first
 * @param {unknown} second
 * @param {unknown} locales
 * @param {import("./settings.js").Options} options
 */
export function compare(first, second, locales, options = {}) {
  requireKnown(SAME_ORDER.test(String([locales].flat()[0])) ? "en" : locales, options, OPTIONS);
  const { numeric = false, sensitivity = "variant" } = options;
  const [a, b] = [sortKeys(String(first), numeric), sortKeys(String(second), numeric)];
  const level = LEVELS[sensitivity].find((each) => a[each] !== b[each]);
  return level === undefined ? 0 : a[level] < b[level] ? -1 : 1;
}
