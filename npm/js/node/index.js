// Enough of Node for an MCP server, in QuickJS on WASI. Importing this installs the globals.
// Each import may use the globals of those above it while it loads.
import "./globals/scheduling.js";
import "./globals/weak.js";
import "./globals/stack.js";
import "./globals/text.js";
import "./globals/events.js";
import "./globals/url.js";
import "./globals/web-streams.js";
import "./globals/blob.js";
import "./globals/node.js";
import "./globals/fetch.js";
import "./globals/intl.js";
import process from "node:process";
import { ending, finish } from "./exit.js";
import { releaseFiles } from "./fs/descriptors.js";
import { closeMounts, embed } from "./fs/volumes.js";
import { reseed } from "./globals/random.js";
import { failExchanges } from "./http/exchange.js";
import { startClock, stopClock } from "./loop/clock.js";
import { drain, jobs, nextTick, runTask } from "./loop/jobs.js";
import { runLoop } from "./loop/loop.js";
import { createRequire } from "./require.js";
import { readsStdin, stdout } from "./stdio.js";

export { runLoop };
export { writeStdin } from "./stdio.js";

/**
 * Queues a program, which `runUntil` then runs.
 * @param {object} program
 * @param {(require: (id: string) => unknown) => Promise<unknown>} program.main
 * @param {string} program.bin The path of its script.
 * @param {string[]} program.args
 * @param {Record<string, string>} program.env
 * @param {Record<string, string | Uint8Array>} program.files Read-only, by path.
 * @param {(text: string) => void} program.onStdout
 * @param {(code: number) => void} program.onExit
 */
export function start({ main, bin, args, env, files, onStdout, onExit }) {
  resume(env);
  embed(files);
  process.argv.push(bin, ...args);
  stdout.onText = onStdout;
  ending.onExit = onExit;
  nextTick(() => main(createRequire(bin)).catch(jobs.onUncaught));
}

/**
 * Runs the event loop. "idle" means that the program waits for input and nothing else.
 * @param {() => boolean} done
 * @returns {"done" | "exited" | "idle"}
 */
export function runUntil(done) {
  let outcome = runLoop(done, readsStdin);
  if (outcome !== "idle" || readsStdin()) return outcome;
  runTask(() => process.emit("beforeExit", Number(process.exitCode ?? 0)), undefined);
  outcome = runLoop(done, readsStdin);
  if (outcome !== "idle") return outcome;
  finish();
  return "exited";
}

/** Lets go of what a snapshot cannot keep. */
export function suspend() {
  // A failed request may be retried at once.
  while (failExchanges()) drain();
  stopClock();
  reseed();
  releaseFiles();
  closeMounts();
}

/** Begins an instance. @param {Record<string, string>} [env] */
export function resume(env) {
  reseed();
  startClock();
  Object.assign(process.env, env);
}
