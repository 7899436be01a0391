// node:events: the `events` package, with the functions that Node added later.
import EventEmitter from "events/";
import { aborted, failing } from "../errors.js";
import { listenersOf } from "../globals/events.js";

/** @typedef {{ signal?: AbortSignal, close?: string[] }} Options */

/**
 * @param {any} source An emitter or an EventTarget.
 * @param {string} type
 * @param {Callback} listener
 */
function listen(source, type, listener) {
  const [add, remove] = source.on
    ? ["on", "removeListener"]
    : ["addEventListener", "removeEventListener"];
  source[add](type, listener);
  return { [Symbol.dispose]: () => void source[remove](type, listener) };
}

/**
 * Listens for an event and for what ends the wait, until the result is disposed of.
 * @param {any} source @param {string} type @param {Options} options
 * @param {(args: unknown[]) => void} heard @param {Callback} failed
 */
function watch(source, type, { signal }, heard, failed) {
  if (signal?.aborted) throw aborted(signal.reason);
  const listeners = new DisposableStack();
  listeners.use(listen(source, type, (...args) => heard(args)));
  if (type !== "error" && source.on) listeners.use(listen(source, "error", failed));
  if (signal) listeners.use(listen(signal, "abort", () => failed(aborted(signal.reason))));
  return listeners;
}

/** @param {any} source @param {string} type @param {Options} options */
const once = (source, type, options = {}) =>
  new Promise((resolve, reject) => {
    /** @param {Callback} settle @returns {Callback} */
    const ending = (settle) => (outcome) => {
      listeners.dispose();
      settle(outcome);
    };
    const listeners = watch(source, type, options, ending(resolve), ending(reject));
  });

/** @param {any} source @param {string} type @param {Options} options */
function on(source, type, options = {}) {
  /** @type {unknown[][]} */
  const queue = [];
  /** @type {{ error: unknown } | undefined} */
  let failure;
  let wake = () => {};
  /** @param {typeof failure} [cause] */
  const stop = (cause) => {
    failure = cause;
    listeners.dispose();
    wake();
  };
  /** @param {unknown[]} args */
  const heard = (args) => {
    queue.push(args);
    wake();
  };
  const listeners = watch(source, type, options, heard, (error) => stop({ error }));
  for (const last of options.close ?? []) listeners.use(listen(source, last, () => stop()));

  return (async function* () {
    try {
      while (queue.length || !listeners.disposed) {
        if (queue.length) yield queue.shift();
        else await new Promise((resolve) => (wake = () => resolve(undefined)));
      }
      if (failure) throw failure.error;
    } finally {
      listeners.dispose();
    }
  })();
}

/** @param {AbortSignal} signal @param {Callback} listener */
function addAbortListener(signal, listener) {
  if (signal.aborted) queueMicrotask(listener);
  return listen(signal, "abort", listener);
}

export default Object.assign(EventEmitter, {
  addAbortListener,
  EventEmitterAsyncResource: failing("events.EventEmitterAsyncResource"),
  on,
  once,
  errorMonitor: Symbol("events.errorMonitor"),
  captureRejectionSymbol: Symbol.for("nodejs.rejection"),
  /** @param {any} source @param {string} type */
  getEventListeners: (source, type) => source.listeners?.(type) ?? listenersOf(source, type),
  // An EventTarget here has no limit.
  /** @param {any} source */
  getMaxListeners: (source) => source.getMaxListeners?.() ?? 0,
  /** @param {number} count @param {any[]} sources */
  setMaxListeners(count, ...sources) {
    if (!sources.length) EventEmitter.defaultMaxListeners = count;
    for (const source of sources) source.setMaxListeners?.(count);
  },
});
