// Plain functions for jco, without Belljar's template.

import { Span } from "belljar:tool/tracing@0.1.0";

/** @param {string} text */
export function echo(text) {
  return text;
}

/**
 * @param {number} dividend
 * @param {number} divisor
 */
export function divide(dividend, divisor) {
  if (divisor === 0) throw "cannot divide by zero";
  return dividend / divisor;
}

/** @param {string} name */
export function traced(name) {
  const span = new Span(name);
  span.setAttributes([{ key: "language", value: { tag: "text", val: "javascript" } }]);
  const { traceId } = span.context();
  span.end();
  return traceId;
}
