// The engine's exports: a package's standard input and output, for the host.
import * as node from "../node/index.js";

/** What it has written and the host has not taken. @type {string[]} */
const written = [];
let status = 0;
let suspended = false;
let kept = "";

function wake() {
  if (suspended) node.resume();
  suspended = false;
}

export const server = {
  /** @param {string} bundle @param {string[]} args @param {[string, string][]} env */
  start(bundle, args, env) {
    const onStdout = (/** @type {string} */ text) => void written.push(text);
    const onExit = (/** @type {number} */ code) => void (status = code | 0);
    node.start({ ...(0, eval)(bundle), args, env: Object.fromEntries(env), onStdout, onExit });
  },

  /** @param {string} text */
  write(text) {
    wake();
    node.writeStdin(text);
  },

  read() {
    wake();
    const end = node.runUntil(() => written.length > 0);
    if (written.length) return { tag: "text", val: written.splice(0).join("").toWellFormed() };
    return end === "exited" ? { tag: "exited", val: status } : { tag: "idle" };
  },

  /** @param {string} note */
  suspend(note) {
    node.suspend();
    written.length = 0;
    [kept, suspended] = [note, true];
    Reflect.get(globalThis, "__cqjs").runGc();
  },

  note: () => kept,
};
