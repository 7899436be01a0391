// node:util
import assert from "node:assert";
import process from "node:process";
import { parseArgs } from "@pkgjs/parseargs";
import {
  format,
  formatWithOptions,
  inspect,
  stripVTControlCharacters,
} from "node-inspect-extracted";
import base from "unenv/node/util";
import { PROMISIFIED } from "../callbacks.js";
import { wrongType } from "../errors.js";
import types from "./util/types.js";

/** @param {Callback & { [PROMISIFIED]?: Callback }} original */
function promisify(original) {
  if (typeof original !== "function") throw wrongType("original", "of type function");
  /** @this {unknown} @param {unknown[]} args */
  function promised(...args) {
    return new Promise((resolve, reject) => {
      /** @type {Callback} */
      const settle = (error, value) => (error ? reject(error) : resolve(value));
      original.call(this, ...args, settle);
    });
  }
  return original[PROMISIFIED] ?? promised;
}

/** @param {Callback} original */
const callbackify = (original) =>
  /** @this {unknown} @param {any[]} args */
  function (...args) {
    const done = args.pop();
    Promise.resolve(original.apply(this, args)).then(
      (value) => process.nextTick(done, null, value),
      (error) => process.nextTick(done, error),
    );
  };

/** @param {string} section */
function debuglog(section) {
  const name = section.toUpperCase();
  const enabled = (process.env.NODE_DEBUG ?? "").toUpperCase().split(",").includes(name);
  /** @param {unknown[]} args */
  const log = (...args) => void (enabled && console.error(`${name} 1: ${format(...args)}`));
  return Object.assign(log, { enabled });
}

export default {
  ...base,
  callbackify,
  debug: debuglog,
  debuglog,
  format,
  formatWithOptions,
  inspect,
  parseArgs,
  promisify: Object.assign(promisify, { custom: PROMISIFIED }),
  stripVTControlCharacters,
  types,
  _extend: Object.assign,
  /** @param {Function} child @param {Function} parent */
  inherits(child, parent) {
    Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
    Object.setPrototypeOf(child.prototype, parent.prototype);
  },
  /** @param {unknown} actual @param {unknown} expected */
  isDeepStrictEqual(actual, expected) {
    try {
      assert.deepStrictEqual(actual, expected, "differs");
      return true;
    } catch {
      return false;
    }
  },
  /** No stream here is a terminal, so text stays plain. @param {unknown} _ @param {string} text */
  styleText: (_, text) => text,
  /** @param {unknown} text */
  toUSVString: (text) => String(text).toWellFormed(),
  /** The bundle has no source files to point at. */
  getCallSites: () => [],
};
