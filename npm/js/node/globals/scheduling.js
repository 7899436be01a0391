// Promise, the timer functions and `performance`.
import { failing, failingAll } from "../errors.js";
import { now } from "../loop/clock.js";
import { enqueue, jobs } from "../loop/jobs.js";
import { LoopPromise } from "../loop/promise.js";
import timers from "../modules/timers.js";
import { expose, patch } from "./expose.js";

// Only code that the bundler never saw can still make a native promise. It would never settle.
patch(Promise.prototype, { then: failing("An async function made by eval or new Function") });

patch(Array, {
  /** @param {AsyncIterable<unknown> | ArrayLike<unknown>} items @param {Callback} [map] */
  async fromAsync(items, map) {
    const all = [];
    for await (const item of Symbol.asyncIterator in items ? items : Array.from(items)) {
      all.push(map ? await map(item, all.length) : item);
    }
    return all;
  },
});

/** @param {string} entryType @param {string} name @param {number} startTime */
const entry = (entryType, name, startTime, duration = 0) => ({
  name,
  entryType,
  startTime,
  duration,
});

/** @type {ReturnType<typeof entry>[]} */
let entries = [];

/** @param {string} type */
const clearing = (type) => (/** @type {string=} */ name) => {
  entries = entries.filter((each) => each.entryType !== type || (name && each.name !== name));
};

/** @param {string | number} mark */
const timeOf = (mark) => entries.findLast(({ name }) => name === mark)?.startTime ?? Number(mark);

const performance = {
  now,
  get timeOrigin() {
    return Date.now() - now();
  },
  /** @param {string} name */
  mark: (name) => entries[entries.push(entry("mark", name, now())) - 1],
  /** @param {string} name @param {any} from @param {string} [to] */
  measure(name, from, to) {
    const { start = 0, end = now() } = typeof from === "object" ? from : { start: from, end: to };
    entries.push(entry("measure", name, timeOf(start), timeOf(end) - timeOf(start)));
    return entries.at(-1);
  },
  getEntries: () => [...entries],
  /** @param {string} name */
  getEntriesByName: (name) => entries.filter((each) => each.name === name),
  /** @param {string} type */
  getEntriesByType: (type) => entries.filter((each) => each.entryType === type),
  clearMarks: clearing("mark"),
  clearMeasures: clearing("measure"),
  // undici reports each fetch, and nothing here observes it.
  markResourceTiming() {},
};

expose({
  ...timers,
  Promise: LoopPromise,
  performance,
  Atomics: failingAll("Atomics", ["add", "load", "notify", "store", "wait", "waitAsync"]),
  global: globalThis,
  /** @param {() => void} callback */
  queueMicrotask: (callback) => enqueue(() => callback(), undefined, jobs.frame),
});
