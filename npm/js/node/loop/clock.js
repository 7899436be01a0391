// The process's own time, which stands still between the snapshot and an instance's start.
import { clock } from "../wasi.js";

let elapsed = 0;
/** @type {bigint | undefined} */
let since;

/** Milliseconds since the process started. */
export const now = () =>
  since === undefined ? elapsed : elapsed + Number(clock.now() - since) / 1e6;

export function stopClock() {
  elapsed = now();
  since = undefined;
}

export function startClock() {
  since ??= clock.now();
}
