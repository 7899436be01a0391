const NUMBERS = [0, -1234567.8915, 0.0005, 1.005, 1e21, 12n ** 20n, NaN];

export const numbers = () =>
  [
    undefined,
    { maximumFractionDigits: 2 },
    { minimumFractionDigits: 4, useGrouping: false },
    { style: "currency", currency: "USD" },
    { style: "percent" },
  ].map((options) =>
    NUMBERS.slice(0, options ? -1 : undefined).map((n) => n.toLocaleString("en-US", options)),
  );

export function dates() {
  const date = new Date("2024-03-05T14:07:09Z");
  return [
    {},
    { year: "numeric", month: "short", day: "numeric" },
    { year: "numeric", month: "long" },
    {
      weekday: "long",
      year: "numeric",
      month: "long",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
    },
    {
      year: "2-digit",
      month: "2-digit",
      day: "2-digit",
      hour: "numeric",
      minute: "numeric",
      hour12: false,
    },
    { hour: "numeric", timeZoneName: "short" },
  ].map((parts) => {
    const options = { ...parts, timeZone: "UTC" };
    const methods = ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"];
    const formatted = methods.map((method) => date[method]("en-US", options));
    return [...formatted, new Intl.DateTimeFormat("en-US", options).format(date)];
  });
}

export function sorting() {
  const words = [
    "b",
    "A",
    "a",
    "é",
    "e",
    "Z",
    "_x",
    "a b",
    "a-b",
    "ab",
    "a10",
    "a9",
    ".git",
    "E",
    "f",
  ];
  const natural = new Intl.Collator("en", { numeric: true, sensitivity: "base" });
  return [words.toSorted((a, b) => a.localeCompare(b, "en")), words.toSorted(natural.compare)];
}

export const sortingBeyondAscii = () =>
  ["z", "Łódź", "Madrid", "ø", "o", "p", "’a", "🚀 a", "1", "Straße", "Strat", "Æble", "b"].sort(
    new Intl.Collator("de-DE").compare,
  );

export const graphemes = () =>
  Array.from(new Intl.Segmenter().segment("e\u0301👩‍👩‍👧🇫🇷🇩🇪👍🏽\r\na"), ({ segment }) => segment);
