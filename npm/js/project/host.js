// What `run` gets beside its arguments. The template's belljar.ts has its type, as `Host`.
import client from "belljar:tool/client@0.1.0";
import tracing from "belljar:tool/tracing@0.1.0";
import { attributes, span } from "./spans.js";
import { store } from "./store.js";
import { text } from "./text.js";

const LEVELS = ["trace", "debug", "info", "warn", "error"];
const KINDS = ["elicitation", "sampling", "roots"];

/** The build checks no types, and a wrong case of an enum would trap.
 * @param {string[]} cases @param {string} given */
function oneOf(cases, given) {
  if (cases.includes(given)) return given;
  throw new TypeError(`${JSON.stringify(given)} is none of ${cases.join(", ")}`);
}

/** @param {import("./questions.js").Questions} questions */
export function hostFor(questions) {
  return {
    span,
    /** @param {string} level @param {string} message @param {Record<string, unknown>} [details] */
    log: (level, message, details) =>
      tracing.log(oneOf(LEVELS, level), text(message), attributes(details)),
    traceContext: () => tracing.currentContext(),
    baggage: () => Object.fromEntries(tracing.baggage()),

    /** @param {number} done @param {number} [total] @param {string} [message] */
    progress: (done, total, message) =>
      client.progress(+done, total === undefined ? null : +total, message ? text(message) : null),
    /** @param {string} level @param {string} message */
    notify: (level, message) => client.notify(oneOf(LEVELS, level), text(message)),
    /** @param {string} kind */
    canAsk: (kind) => client.canAsk(oneOf(KINDS, kind)),
    elicit: questions.elicit.bind(questions),
    sample: questions.sample.bind(questions),
    roots: questions.roots.bind(questions),

    store,
  };
}
