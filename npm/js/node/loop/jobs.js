// The queues that run between two tasks: next ticks, microtasks and unhandled rejections.

/** @typedef {Map<object, unknown> | undefined} Frame The store of each AsyncLocalStorage. */

export const jobs = {
  /** @type {Frame} */
  frame: undefined,
  /** Set when the process has exited. Nothing runs afterwards. */
  stopped: false,
  /** @type {(error: unknown) => void} */
  onUncaught: () => {},
  /** @type {(reason: unknown, promise: object) => void} */
  onUnhandled: () => {},
};

/** Rejected promises without a handler, and their reasons. @type {Map<object, unknown>} */
export const unhandled = new Map();

/** What weak references must keep alive until the current task ends. @type {object[]} */
export const kept = [];

// Flat lists of callback, argument and frame, which saves an object for each job.
/** @type {any[]} */
const ticks = [];
/** @type {any[]} */
const microtasks = [];

/** @type {(callback: Callback, argument: unknown, frame: Frame) => void} */
export const enqueue = (callback, argument, frame) => {
  microtasks.push(callback, argument, frame);
};

/** @param {Callback} callback @param {unknown[]} args */
export function nextTick(callback, ...args) {
  ticks.push(() => callback(...args), undefined, jobs.frame);
}

/** @type {(callback: Callback, argument: unknown, frame: Frame) => void} */
function run(callback, argument, frame) {
  jobs.frame = frame;
  try {
    callback(argument);
  } catch (error) {
    if (!jobs.stopped) jobs.onUncaught(error);
  }
}

/** @param {any[]} queue */
function empty(queue) {
  while (queue.length) {
    const batch = queue.splice(0);
    for (let at = 0; at < batch.length && !jobs.stopped; at += 3) {
      run(batch[at], batch[at + 1], batch[at + 2]);
    }
  }
}

export function drain() {
  while (ticks.length || microtasks.length || unhandled.size) {
    empty(ticks);
    empty(microtasks);
    if (ticks.length) continue;
    for (const [promise, reason] of unhandled) {
      unhandled.delete(promise);
      if (!jobs.stopped) run(() => jobs.onUnhandled(reason, promise), undefined, undefined);
    }
  }
  jobs.frame = undefined;
  kept.length = 0;
}

/** Runs a task, then all that it queued. @param {Callback} callback @param {Frame} frame */
export function runTask(callback, frame) {
  if (!jobs.stopped) run(callback, undefined, frame);
  drain();
}

/** @template T @param {Frame} frame @param {() => T} callback */
export function within(frame, callback) {
  const outer = jobs.frame;
  jobs.frame = frame;
  try {
    return callback();
  } finally {
    jobs.frame = outer;
  }
}
