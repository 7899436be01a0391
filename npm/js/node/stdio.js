// The process's standard streams. Input and output belong to whoever started it.
import process from "node:process";
import { Readable, Writable } from "node:stream";
import { jobs } from "./loop/jobs.js";
import { writeStderr } from "./stderr.js";

export const stdout = { onText: (/** @type {string} */ text) => writeStderr(text) };

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {number} fd 1 or 2. @param {string | Uint8Array} data */
export function writeStandard(fd, data) {
  // Package code may catch what `process.exit` throws, and carry on for a moment.
  if (jobs.stopped) return;
  if (fd === 2) writeStderr(data);
  else stdout.onText(typeof data === "string" ? data : decoder.decode(data, { stream: true }));
}

/** @param {number} fd */
function output(fd) {
  const stream = new Writable({
    decodeStrings: false,
    // Each write completes at once, so a writer never has to wait.
    highWaterMark: Number.MAX_SAFE_INTEGER,
    write(data, encoding, done) {
      const encoded = typeof data === "string" && encoding !== "utf8";
      writeStandard(fd, encoded ? Buffer.from(data, encoding) : data);
      done();
    },
  });
  return Object.assign(stream, { fd });
}

const stdin = Object.assign(new Readable({ read() {} }), {
  fd: 0,
  ref: () => stdin,
  unref: () => stdin,
});

/** @param {string} text */
export function writeStdin(text) {
  process.nextTick(() => stdin.push(Buffer.from(text)));
}

/** Reading standard input is what keeps a server's process alive. */
export const readsStdin = () =>
  Boolean(stdin.readableFlowing) ||
  stdin.listenerCount("readable") + stdin.listenerCount("data") > 0;

Object.assign(process, { stdin, stdout: output(1), stderr: output(2) });
