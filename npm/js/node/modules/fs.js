// node:fs. What is not replaced here stays unenv's, and fails by name.
import base from "unenv/node/fs";
import { PROMISIFIED, withCallback } from "../callbacks.js";
import { close, fstat, fsync, ftruncate, open, read, write } from "../fs/descriptors.js";
import { operations, promises } from "../fs/promises.js";
import { Dirent, Stats } from "../fs/stats.js";
import * as streams from "../fs/streams.js";

/** @param {unknown} path */
function existsSync(path) {
  try {
    return Boolean(operations.stat(path));
  } catch {
    return false;
  }
}

/** @type {Record<string, any>} */
const fs = { ...base, ...streams, Dirent, Stats, promises, existsSync };

const onDescriptors = { open, close, read, write, fstat, ftruncate, fsync, fdatasync: fsync };
for (const [name, work] of Object.entries({ ...operations, ...onDescriptors })) {
  fs[`${name}Sync`] = work;
  fs[name] = withCallback(work);
}

for (const [name, count] of [
  ["read", "bytesRead"],
  ["write", "bytesWritten"],
]) {
  const work = fs[`${name}Sync`];
  fs[name] = withCallback(work, (done, [, buffer]) => [done, buffer]);
  /** @param {unknown[]} args */
  fs[name][PROMISIFIED] = async (...args) => ({ [count]: work(...args), buffer: args[1] });
}

/** @param {number} fd */
fs.close = (fd, done = () => {}) => withCallback(close)(fd, done);
/** @param {unknown} path @param {Callback} done */
fs.exists = (path, done) => void setImmediate(done, existsSync(path));
fs.exists[PROMISIFIED] = async (/** @type {unknown} */ path) => existsSync(path);
fs.realpath.native = fs.realpath;
fs.realpathSync.native = fs.realpathSync;

export default fs;
