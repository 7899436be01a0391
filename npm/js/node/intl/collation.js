// The order of words in a dictionary. QuickJS's own puts "Z" before "a".

/** Unicode's order for what is neither a letter nor a digit. All of it comes before those. */
const PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
const RANKS = new Map(Array.from(PUNCTUATION, (mark, rank) => [mark, String.fromCharCode(rank)]));
/** How many of letters, accents and case count. @type {Record<string, number[]>} */
const LEVELS = { base: [0], accent: [0, 1], case: [0, 2], variant: [0, 1, 2] };

/** Letters, then accents, then case. @param {string} text @param {boolean} numeric */
function sortKeys(text, numeric) {
  const accented = text.normalize("NFD");
  const plain = accented.replace(/[\u0300-\u036f]/g, "");
  const letters = plain.toLowerCase().replace(/[^a-z\d]/g, (mark) => RANKS.get(mark) ?? mark);
  return [
    numeric ? letters.replace(/\d+/g, (number) => number.padStart(32, "0")) : letters,
    accented.replace(/[^\u0300-\u036f]/g, "."),
    plain.replace(/[^]/g, (letter) => (letter === letter.toLowerCase() ? "0" : "1")),
  ];
}

/** @param {unknown} first @param {unknown} second */
export function compare(first, second, { numeric = false, sensitivity = "variant" } = {}) {
  const [a, b] = [sortKeys(String(first), numeric), sortKeys(String(second), numeric)];
  const level = LEVELS[sensitivity].find((each) => a[each] !== b[each]);
  return level === undefined ? 0 : a[level] < b[level] ? -1 : 1;
}
