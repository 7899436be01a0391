// Asynchronous forms of work that is done at once, there being no other thread to do it.
import { wrongType } from "./errors.js";
import { Immediate } from "./loop/timers.js";

/**
 * Takes a last argument that hears the outcome, on a later turn of the loop.
 * @param {Callback} work
 * @param {(result: any, args: any[]) => unknown[]} results What follows the error argument.
 */
export const withCallback =
  (work, results = (result) => (result === undefined ? [] : [result])) =>
  (/** @type {any[]} */ ...args) => {
    const done = args.pop();
    if (typeof done !== "function") throw wrongType("callback", "of type function");
    try {
      new Immediate(done, [null, ...results(work(...args), args)]);
    } catch (error) {
      new Immediate(done, [error]);
    }
  };

/** @param {Callback} work */
export const withPromise =
  (work) =>
  async (/** @type {unknown[]} */ ...args) =>
    work(...args);

/** Names the function that `util.promisify` gives in place of its own. */
export const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");
