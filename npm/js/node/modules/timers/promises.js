// node:timers/promises
import { aborted } from "../../errors.js";
import { Immediate, Timeout } from "../../loop/timers.js";

/** @typedef {{ signal?: AbortSignal, ref?: boolean }} Options */

/** @param {number} [delay] @param {unknown} [value] @param {Options} options */
const sleep = (delay, value, { signal, ref = true } = {}) =>
  new Promise((resolve, reject) => {
    if (signal?.aborted) throw aborted(signal.reason);
    const abort = () => {
      timeout.close();
      reject(aborted(signal?.reason));
    };
    const finish = () => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    };
    const timeout = new Timeout(finish, delay, []);
    if (!ref) timeout.unref();
    signal?.addEventListener("abort", abort, { once: true });
  });

/** @param {unknown} [value] */
const nextTurn = (value) => new Promise((resolve) => new Immediate(resolve, [value]));

export default {
  setTimeout: sleep,
  setImmediate: nextTurn,
  /** @param {number} delay @param {unknown} value @param {Options} [options] */
  async *setInterval(delay, value, options) {
    for (;;) yield await sleep(delay, value, options);
  },
  scheduler: {
    /** @param {number} delay @param {Options} [options] */
    wait: (delay, options) => sleep(delay, undefined, options),
    yield: () => nextTurn(),
  },
};
