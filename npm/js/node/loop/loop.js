// The event loop: timers, then I/O, then immediates, as in Node.
import { clock, drop, poll } from "../wasi.js";
import { now } from "./clock.js";
import { drain, jobs, runTask } from "./jobs.js";
import { immediates, runDueTimeouts, runImmediates, timeouts } from "./timers.js";

/** @type {Map<Wasi.Pollable, { callback: () => void, frame: import("./jobs.js").Frame }>} */
const waiting = new Map();

/**
 * Calls back once, when `source` is ready.
 * @param {{ subscribe(): Wasi.Pollable }} source
 * @param {() => void} callback
 * @returns {() => void} Cancels the wait, which must happen before `source` is dropped.
 */
export function whenReady(source, callback) {
  const pollable = source.subscribe();
  waiting.set(pollable, { callback, frame: jobs.frame });
  return () => {
    if (waiting.delete(pollable)) drop(pollable);
  };
}

/** Milliseconds until a timer needs the loop. */
function patience() {
  if (immediates.size) return 0;
  // A replay hands out the clock's readings in order, and may not turn the loop equally often.
  if (!timeouts.size) return Infinity;
  let soonest = Infinity;
  for (const { due } of timeouts.values()) if (due < soonest) soonest = due;
  return Math.max(0, soonest - now());
}

function pollOnce() {
  const wait = patience();
  if (!waiting.size && (wait === 0 || wait === Infinity)) return;
  const pollables = [...waiting.keys()];
  const alarm = wait === Infinity ? [] : [clock.subscribeDuration(BigInt(Math.ceil(wait * 1e6)))];
  const ready = poll.poll([...pollables, ...alarm]);
  alarm.forEach(drop);
  for (const index of ready) {
    const waiter = waiting.get(pollables[index]);
    if (!waiter) continue;
    waiting.delete(pollables[index]);
    drop(pollables[index]);
    runTask(waiter.callback, waiter.frame);
  }
}

/** @param {boolean} keptAlive */
const hasWork = (keptAlive) =>
  waiting.size > 0 ||
  immediates.size > 0 ||
  timeouts.values().some((timeout) => keptAlive || timeout.referenced);

/**
 * @param {() => boolean} done
 * @param {() => boolean} keptAlive Whether unreferenced timers still get their turn.
 * @returns {"done" | "exited" | "idle"}
 */
export function runLoop(done, keptAlive) {
  drain();
  for (;;) {
    for (const phase of [runDueTimeouts, pollOnce, runImmediates]) {
      if (done()) return "done";
      if (jobs.stopped) return "exited";
      if (!hasWork(keptAlive())) return "idle";
      phase();
    }
  }
}
