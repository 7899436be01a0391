// One trace: a row per span, which opens to its attributes, events and logs.

import { denialCard } from "./denials.js";
import { h, withArrowKeys } from "./dom.js";
import { recordingCard } from "./recordings.js";
import { badge, counted, duration, figures, table } from "./widgets.js";

/** @import { Note, Span, Summary, Tokens, Trace } from "./api.js" */

/** @typedef {{has: (id: string) => boolean, set: (id: string, open: boolean) => void}} Opened */

const COLOURS = 6;
const MAX_INDENT = 10;

/** @param {Tokens} tokens */
const usage = ({ input, output }) =>
  `${input.toLocaleString("en")} in, ${output.toLocaleString("en")} out`;

/**
 * @param {string} service
 * @param {Summary} summary
 */
const colour = (service, { services }) => `colour-${services.indexOf(service) % COLOURS}`;

/** @param {Summary} summary */
export const marks = ({ marks: all, caveat }) => [
  caveat && badge(caveat[0]),
  ...all.map(([name, count]) => badge(count > 1 ? `${name} × ${count}` : name, "warn")),
];

/** @param {Summary} summary */
export function dollars({ cost, pretend_cost: pretend }) {
  if (pretend && !cost) return `pretend $${pretend.toFixed(4)}`;
  return cost !== null && `$${cost.toFixed(4)}`;
}

/** @param {Note} note */
function line({ offset, level, text, attributes }) {
  const pairs = attributes.map(([key, value]) => ` ${key}=${value}`).join("");
  const tone = /^(ERROR|FATAL)/.test(level) ? "bad" : /^WARN/.test(level) ? "warn" : "plain";
  return h(
    "li",
    {},
    h("span", { class: "facts" }, duration(offset)),
    h("span", {}, level && badge(level, tone), text, h("span", { class: "facts" }, pairs)),
  );
}

/** @param {Span} span */
function particulars(span) {
  const notes = Object.entries({ Events: span.events, Logs: span.logs });
  const when = `starts at ${duration(span.offset)}`;
  return h(
    "div",
    { class: "particulars" },
    h("p", { class: "facts" }, `${span.name} · ${span.kind} · ${when} · span ${span.id}`),
    ...notes.flatMap(([title, list]) =>
      list.length ? [h("h3", {}, title), h("ol", {}, ...list.map(line))] : [],
    ),
    ...Object.entries({ Attributes: span.attributes, Resource: span.resource }).flatMap(
      ([title, pairs]) => (pairs.length ? [h("h3", {}, title), table(pairs)] : []),
    ),
  );
}

/**
 * @param {Span} span
 * @param {Summary} summary
 * @param {Opened} opened
 */
function spanRow(span, summary, opened) {
  const label = h(
    "span",
    { class: "label" },
    h("span", { class: "name" }, span.name),
    span.error && badge(span.error, "bad"),
    ...span.marks.map((mark) => badge(mark, "warn")),
    span.tokens && badge(usage(span.tokens)),
    span.logs.length > 0 && badge(counted(span.logs.length, "log")),
    span.cause && h("span", { class: "cause" }, span.cause),
  );
  const head = h(
    "summary",
    { "data-key": span.id },
    label,
    h("span", { class: "service" }, span.service),
    h("span", { class: "track" }, h("span", { class: span.error ? "bar failed" : "bar" })),
    h("span", { class: "time" }, duration(span.duration)),
  );
  const whole = summary.duration || 1;
  head.style.setProperty("--depth", String(Math.min(span.depth, MAX_INDENT)));
  head.style.setProperty("--from", `${(100 * span.offset) / whole}%`);
  head.style.setProperty("--length", `${(100 * span.duration) / whole}%`);

  const open = opened.has(span.id);
  const classes = `span ${colour(span.service, summary)}`;
  const details = h("details", { class: classes, open }, head, open && particulars(span));
  details.addEventListener("toggle", () => {
    if (details.isConnected) opened.set(span.id, details.open);
    if (details.childElementCount === 1) details.append(particulars(span));
  });
  return details;
}

/** @param {Summary} summary */
const totals = (summary) =>
  figures({
    Duration: duration(summary.duration),
    Spans: summary.spans.toLocaleString("en"),
    Services: String(summary.services.length),
    Caller: summary.caller,
    Steps: summary.run?.steps?.toString(),
    Tokens: summary.tokens && usage(summary.tokens),
    Cost: dollars(summary),
    Ending: summary.run?.ending,
  });

/**
 * @param {Trace} trace
 * @param {Opened} opened Which rows are open.
 */
export function waterfall({ summary, spans, logs, denials, recordings }, opened) {
  const ticks = [0, 0.5, 1].map((at) => h("span", {}, at ? duration(at * summary.duration) : "0"));
  const ruler = h(
    "div",
    { class: "ruler", "aria-hidden": "true" },
    h("span", {}, "Span"),
    h("span", {}, "Service"),
    h("span", { class: "ticks" }, ...ticks),
  );
  const rows = spans.map((span) => spanRow(span, summary, opened));
  const hidden = summary.spans - spans.length;
  const started = new Date(summary.started).toLocaleString();
  const errors = summary.errors > 0 && badge(counted(summary.errors, "error"), "bad");
  const loose = h("section", { class: "card particulars", "aria-label": "Other logs" });
  loose.append(h("h2", {}, "Logs outside any span"), h("ol", {}, ...logs.map(line)));
  return [
    h("div", { class: "heading" }, h("h1", {}, summary.name), errors, ...marks(summary)),
    h("p", { class: "facts" }, `${started} · `, h("code", {}, summary.id)),
    summary.caveat && h("p", { class: "help" }, summary.caveat[1]),
    summary.cause && h("pre", { class: "bad" }, summary.cause),
    rows.length > 0 && totals(summary),
    rows.length > 0 && withArrowKeys(h("div", { class: "waterfall" }, ruler, ...rows)),
    hidden > 0 && h("p", { class: "help" }, `Not drawn: ${counted(hidden, "more span")}.`),
    logs.length > 0 && loose,
    ...denials.map((denial) => denialCard(denial)),
    ...recordings.map((recording) => recordingCard(recording, recordings.length === 1)),
  ];
}
