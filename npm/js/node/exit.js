// The ways in which the process ends.
import process from "node:process";
import { inspect } from "node:util";
import { jobs } from "./loop/jobs.js";
import { writeStderr } from "./stderr.js";

export const ending = { onExit: /** @type {(code: number) => void} */ (() => {}) };

let exiting = false;

/** @param {number | string | null} [code] */
export function finish(code) {
  if (jobs.stopped) return;
  process.exitCode = code ?? process.exitCode;
  if (!exiting) {
    exiting = true;
    try {
      process.emit("exit", Number(process.exitCode ?? 0));
    } catch (error) {
      if (!jobs.stopped) writeStderr(`${inspect(error)}\n`);
    }
  }
  // A listener may have exited already.
  if (jobs.stopped) return;
  jobs.stopped = true;
  ending.onExit(Number(process.exitCode ?? 0));
}

/** @param {unknown} error */
function crash(error) {
  if (!jobs.stopped) writeStderr(`${typeof error === "string" ? error : inspect(error)}\n`);
  finish(1);
}

/** @param {any} error */
function uncaught(error, origin = "uncaughtException") {
  try {
    if (!(/** @type {NodeJS.EventEmitter} */ (process).emit("uncaughtException", error, origin)))
      crash(error);
  } catch (second) {
    crash(second);
  }
}

jobs.onUncaught = uncaught;
jobs.onUnhandled = (reason, promise) => {
  const heard = process.emit("unhandledRejection", reason, /** @type {any} */ (promise));
  if (!heard) uncaught(reason, "unhandledRejection");
};

process.exit = (code) => {
  finish(code);
  // Only an exception can leave the caller's frames.
  throw new Error("The process has exited");
};
