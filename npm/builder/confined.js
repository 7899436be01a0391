// A bundler that can read the tree and nothing else.
//
// Native esbuild follows any path that a package names, and copies what it finds into the bundle.
// So this is its WebAssembly build, whose only file system is the one below.
import { constants } from "node:fs";
import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";

/** @typedef {(error: Error | null, value?: unknown) => void} Done */
/** @typedef {(fd: number, into: Uint8Array, offset: number, length: number, position: number | null, done: Done) => void} Read */

/**
 * Once for each process.
 * @param {Tree} tree
 * @returns {Promise<typeof import("esbuild")>}
 */
export async function confinedEsbuild(tree) {
  // The browser build takes its surroundings from `self`.
  const shared = Object.getOwnPropertyNames(globalThis).filter((name) => name !== "process");
  const getters = shared.map((name) => [name, { get: () => Reflect.get(globalThis, name) }]);
  const self = Object.defineProperties({}, Object.fromEntries(getters));
  Object.defineProperties(self, { fs: { value: fileSystem(tree) }, path: { value: posix } });
  Object.assign(globalThis, { self });
  const esbuild = await import("esbuild-wasm/esm/browser.js");
  const wasm = await readFile(fileURLToPath(import.meta.resolve("esbuild-wasm/esbuild.wasm")));
  await esbuild.initialize({ wasmModule: await WebAssembly.compile(wasm), worker: false });
  return esbuild;
}

/**
 * The calls that Go's runtime makes to read, in the form of Node's `fs`.
 * @param {Tree} tree
 */
function fileSystem(tree) {
  const folders = foldersOf(tree);
  /** @type {Map<number, {path: string, at: number}>} */
  const opened = new Map();
  let lastDescriptor = 2;
  /** @type {Read} */
  let readMessages;

  /** @param {string} code */
  const failure = (code) => Object.assign(new Error(code), { code });
  /** @param {string} path @param {Done} done */
  const stat = (path, done) => {
    const [file, folder] = [tree.get(path), folders.has(path)];
    if (!file && !folder) return done(failure("ENOENT"));
    const mode = folder ? constants.S_IFDIR | 0o555 : constants.S_IFREG | 0o444;
    done(null, { ...BLANK_STAT, mode, size: file?.length ?? 0, isDirectory: () => folder });
  };
  /** @type {Read} */
  const readFile = (fd, into, offset, length, position, done) => {
    const handle = opened.get(fd);
    const file = handle && tree.get(handle.path);
    if (!file) return done(failure("EISDIR"));
    const from = Math.min(position ?? handle.at, file.length);
    const count = file.copy(into, offset, from, from + length);
    handle.at = from + count;
    done(null, count);
  };

  return {
    constants,
    stat,
    lstat: stat,
    /** @param {number} fd @param {Done} done */
    fstat: (fd, done) => stat(opened.get(fd)?.path ?? "", done),
    /** @param {string} path @param {number} _flags @param {number} _mode @param {Done} done */
    open(path, _flags, _mode, done) {
      if (!tree.has(path) && !folders.has(path)) return done(failure("ENOENT"));
      opened.set(++lastDescriptor, { path, at: 0 });
      done(null, lastDescriptor);
    },
    /** @param {number} fd @param {Done} done */
    close(fd, done) {
      opened.delete(fd);
      done(null);
    },
    /** @param {string} path @param {Done} done */
    readdir: (path, done) => done(null, [...(folders.get(path) ?? [])]),
    // esbuild assigns the two functions that carry its own messages: this one and `writeSync`.
    set read(/** @type {Read} */ read) {
      readMessages = read;
    },
    /** @returns {Read} */
    get read() {
      return (fd, ...rest) => (fd === 0 ? readMessages : readFile)(fd, ...rest);
    },
    /** @type {(fd: number, bytes: Uint8Array) => number} */
    writeSync: () => 0,
    /** @type {Read} */
    write(fd, bytes, _offset, _length, _position, done) {
      done(null, this.writeSync(fd, bytes));
    },
  };
}

const BLANK_STAT = Object.fromEntries(
  "dev ino nlink uid gid rdev blksize blocks atimeMs mtimeMs ctimeMs"
    .split(" ")
    .map((it) => [it, 0]),
);

/**
 * The names in each folder.
 * @param {Tree} tree
 */
function foldersOf(tree) {
  /** @type {Map<string, Set<string>>} */
  const folders = new Map();
  for (let path of tree.keys()) {
    for (let known = false; !known && path !== "/"; path = posix.dirname(path)) {
      const names = folders.get(posix.dirname(path));
      known = Boolean(names);
      folders.set(posix.dirname(path), (names ?? new Set()).add(posix.basename(path)));
    }
  }
  return folders;
}
