// The operations as promises.
import base from "unenv/node/fs/promises";
import { withCallback, withPromise } from "../callbacks.js";
import { Interface } from "../modules/readline.js";
import * as descriptors from "./descriptors.js";
import * as files from "./files.js";
import * as paths from "./paths.js";
import { createReadStream, createWriteStream } from "./streams.js";

const { optionsOf, ...wholeFiles } = files;

/** @param {unknown} path @param {object} [options] */
function opendir(path, options) {
  const entries = paths.readdir(path, { ...options, withFileTypes: true });
  const readSync = () => entries.shift() ?? null;
  const closeSync = () => {};
  /** @param {Callback} work */
  const later = (work) => (/** @type {Callback=} */ done) =>
    done ? withCallback(work)(done) : withPromise(work)();
  return {
    path,
    readSync,
    closeSync,
    read: later(readSync),
    close: later(closeSync),
    async *[Symbol.asyncIterator]() {
      yield* entries.splice(0);
    },
  };
}

/** What takes a path, by its name in Node. */
export const operations = { ...paths, ...wholeFiles, opendir };

/** @param {number} fd */
function fileHandle(fd) {
  /** @param {Callback} work */
  const bound = (work) => withPromise((...args) => work(fd, ...args));
  let closed = false;
  const close = async () => {
    if (!closed) descriptors.close(fd);
    closed = true;
  };
  /** @param {Callback} create */
  const streaming = (create) => (/** @type {unknown} */ options) =>
    create(undefined, { ...optionsOf(options), fd, autoClose: false }).on("close", close);

  return {
    fd,
    close,
    [Symbol.asyncDispose]: close,
    stat: bound(descriptors.fstat),
    sync: bound(descriptors.fsync),
    datasync: bound(descriptors.fsync),
    truncate: bound(descriptors.ftruncate),
    chmod: bound(() => {}),
    readFile: bound(files.readFile),
    writeFile: bound(files.writeFile),
    appendFile: bound(files.writeFile),
    createReadStream: streaming(createReadStream),
    createWriteStream: streaming(createWriteStream),
    readLines: () => new Interface(streaming(createReadStream)(undefined)),
    /** @param {any} first A buffer, or options. @param {unknown[]} rest */
    async read(first = {}, ...rest) {
      const direct = ArrayBuffer.isView(first);
      const buffer = direct ? first : (first.buffer ?? Buffer.alloc(16384));
      return { bytesRead: descriptors.read(fd, buffer, ...(direct ? rest : [first])), buffer };
    },
    /** @param {string | Uint8Array} buffer @param {unknown[]} rest */
    write: async (buffer, ...rest) => ({
      bytesWritten: descriptors.write(fd, buffer, ...rest),
      buffer,
    }),
  };
}

export const promises = {
  ...base,
  ...Object.fromEntries(
    Object.entries(operations).map(([name, work]) => [name, withPromise(work)]),
  ),
  /** @param {unknown} path @param {string | number} [flags] */
  open: async (path, flags) => fileHandle(descriptors.open(path, flags)),
  /** @param {unknown} file @param {any} data It may be a stream. @param {unknown} [options] */
  async writeFile(file, data, options) {
    const chunks =
      data?.[Symbol.asyncIterator] && (await Array.fromAsync(data, (chunk) => Buffer.from(chunk)));
    files.writeFile(file, chunks ? Buffer.concat(chunks) : data, options);
  },
};
