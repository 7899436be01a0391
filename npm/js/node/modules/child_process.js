// node:child_process. Each function fails the way it does in Node when a program cannot start.
import EventEmitter from "node:events";
import { PassThrough } from "node:stream";
import { unsupported } from "../errors.js";

/** Names only the program, since its arguments may hold a secret. @param {unknown} command */
const refusal = (command) =>
  unsupported(`Starting a child process (${String(command).trim().split(/\s/)[0]})`);

class ChildProcess extends EventEmitter {
  stdin = new PassThrough().resume();
  stdout = new PassThrough().end();
  stderr = new PassThrough().end();
  stdio = [this.stdin, this.stdout, this.stderr];
  kill() {
    return false;
  }
  ref() {}
  unref() {}
}

/** @param {string} command */
function spawn(command) {
  const child = new ChildProcess();
  process.nextTick(() => {
    child.emit("error", refusal(command));
    child.emit("close", -1, null);
  });
  return child;
}

/** @param {string} command @param {unknown[]} rest */
function exec(command, ...rest) {
  const done = rest.find((each) => typeof each === "function");
  return spawn(command).on("error", (error) => done?.(error, "", ""));
}

/** @param {string} command */
function execSync(command) {
  throw refusal(command);
}

export default {
  ChildProcess,
  spawn,
  fork: spawn,
  exec,
  execFile: exec,
  execSync,
  execFileSync: execSync,
  /** @param {string} command */
  spawnSync: (command) => ({ error: refusal(command), status: null, signal: null, pid: 0 }),
};
