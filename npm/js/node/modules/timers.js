// node:timers
import { PROMISIFIED } from "../callbacks.js";
import { Immediate, immediates, Timeout, timeouts } from "../loop/timers.js";
import promises from "./timers/promises.js";

/** @param {unknown} timeout The timer, or its number. */
function clear(timeout) {
  (timeout instanceof Timeout ? timeout : timeouts.get(Number(timeout)))?.close();
}

const timers = {
  /** @type {(callback: Callback, delay?: number, ...args: unknown[]) => Timeout} */
  setTimeout: (callback, delay, ...args) => new Timeout(callback, delay, args),
  /** @type {(callback: Callback, delay?: number, ...args: unknown[]) => Timeout} */
  setInterval: (callback, delay, ...args) => new Timeout(callback, delay, args, true),
  /** @type {(callback: Callback, ...args: unknown[]) => Immediate} */
  setImmediate: (callback, ...args) => new Immediate(callback, args),
  clearTimeout: clear,
  /** @param {unknown} timeout */
  clearInterval: (timeout) => clear(timeout),
  /** @param {Immediate} immediate */
  clearImmediate: (immediate) => void immediates.delete(immediate),
};

Object.assign(timers.setTimeout, { [PROMISIFIED]: promises.setTimeout });
Object.assign(timers.setImmediate, { [PROMISIFIED]: promises.setImmediate });

export default Object.defineProperty(timers, "promises", { value: promises });
