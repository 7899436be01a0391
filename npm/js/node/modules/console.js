// node:console
import process from "node:process";
import { format, inspect } from "node:util";

/** @typedef {{ write(text: string): unknown }} Sink */

/** @param {any} first A stream, or options that name the streams. @param {Sink} [second] */
function Console(first, second) {
  const { stdout, stderr = stdout } = first.write ? { stdout: first, stderr: second } : first;
  const counts = new Map();
  const started = new Map();
  let indent = "";

  /** @param {Sink} sink @returns {(...args: unknown[]) => void} */
  const printer =
    (sink) =>
    (...args) => {
      const text = format(...args);
      sink.write(`${indent ? text.replace(/^/gm, indent) : text}\n`);
    };
  const log = printer(stdout);
  const error = printer(stderr);

  /** @param {unknown[]} label */
  function group(...label) {
    if (label.length) log(...label);
    indent += "  ";
  }
  /** @param {unknown[]} rest */
  function timeLog(label = "default", ...rest) {
    log(`${label}: ${(performance.now() - started.get(label)).toFixed(3)}ms`, ...rest);
  }

  return {
    log,
    info: log,
    debug: log,
    table: log,
    error,
    warn: error,
    group,
    groupCollapsed: group,
    groupEnd: () => void (indent = indent.slice(2)),
    /** @param {unknown} value @param {object} [options] */
    dir: (value, options) => log(inspect(value, options)),
    /** @param {unknown[]} args */
    trace: (...args) => error(Object.assign(new Error(format(...args)), { name: "Trace" }).stack),
    /** @param {unknown} holds @param {unknown[]} args */
    assert(holds, ...args) {
      if (!holds) error(`Assertion failed${args.length ? `: ${format(...args)}` : ""}`);
    },
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log(`${label}: ${counts.get(label)}`);
    },
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void started.set(label, performance.now()),
    timeLog,
    timeEnd(label = "default") {
      timeLog(label);
      started.delete(label);
    },
    clear() {},
  };
}

export default Object.assign(Console(process.stdout, process.stderr), { Console });
