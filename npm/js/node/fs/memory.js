// Files in memory: the package's own, which are read-only, and a scratch folder.
/** @import { Access, OpenFile, Status, Volume } from "./volume.d.ts" */
import { basename, dirname } from "node:path";
import { encodeUtf8 } from "../bytes.js";
import { fail } from "./errors.js";

export const SCRATCH = "/tmp";

let lastIno = 0;

/** A file, or a folder if it has children. @implements {OpenFile} */
class Entry {
  ino = ++lastIno;
  modified = Date.now();
  /** @type {Map<string, Entry> | undefined} */
  children;
  /** Text is encoded when first read, since most of a package's files never are. */
  #content;
  #size = 0;

  /** @param {string | Uint8Array} [content] */
  constructor(content) {
    if (content === undefined) this.children = new Map();
    this.#content = content ?? "";
    this.#size = this.#content.length;
  }
  /** @returns {Uint8Array} */
  #bytes() {
    if (typeof this.#content !== "string") return this.#content.subarray(0, this.#size);
    this.#content = encodeUtf8(this.#content);
    this.#size = this.#content.length;
    return this.#content;
  }
  get type() {
    return this.children ? "directory" : "regular-file";
  }
  /** @returns {Status} */
  stat() {
    const { type, ino, modified } = this;
    const size = this.#bytes().length;
    return { type, size, ino, links: 1, accessed: modified, modified, changed: modified };
  }
  /** @param {number} length @param {number} offset */
  read(length, offset) {
    if (this.children) fail("is-directory");
    return this.#bytes().subarray(offset, offset + length);
  }
  /** @param {Uint8Array} bytes @param {number} offset */
  write(bytes, offset) {
    this.resize(Math.max(this.#bytes().length, offset + bytes.length));
    this.#bytes().set(bytes, offset);
    return bytes.length;
  }
  /** @param {number} size */
  resize(size) {
    const bytes = this.#bytes().fill(0, size);
    // Doubling keeps a log that grows by the line cheap.
    if (size > this.#content.length) {
      this.#content = new Uint8Array(Math.max(size, 2 * bytes.length));
      this.#content.set(bytes);
    }
    this.#size = size;
    this.modified = Date.now();
  }
  sync() {}
  close() {}
}

/** @param {string} path */
const segments = (path) => path.split("/").filter(Boolean);

/** @param {Entry} entry */
const childrenOf = (entry) => entry.children ?? fail("not-directory");

/** @implements {Volume} */
export class Memory {
  #root = new Entry();

  constructor() {
    this.add(SCRATCH);
  }

  /** Adds a file, or without content a folder, and those above it.
   * @param {string} path @param {string | Uint8Array} [content] */
  add(path, content) {
    let entry = this.#root;
    for (const [at, name] of segments(path).entries()) {
      const children = childrenOf(entry);
      const last = at === segments(path).length - 1;
      entry = children.get(name) ?? new Entry(last ? content : undefined);
      children.set(name, entry);
    }
  }

  /** @param {string} path */
  #find(path) {
    let entry = this.#root;
    for (const name of segments(path)) entry = childrenOf(entry).get(name) ?? fail("no-entry");
    return entry;
  }
  /** The folder in which `path` is about to change. @param {string} path */
  #changing(path) {
    if (!this.writable(dirname(path))) fail("not-mounted");
    return childrenOf(this.#find(dirname(path)));
  }
  /** @param {string} path */
  #existing(path) {
    return path === "/" ? this.#root : childrenOf(this.#find(dirname(path))).get(basename(path));
  }

  /** @param {string} path */
  writable(path) {
    return `${path}/`.startsWith(`${SCRATCH}/`);
  }
  /** @param {string} path */
  stat(path) {
    return this.#find(path).stat();
  }
  /** @param {string} path @param {Access} access */
  open(path, { write, create, exclusive, truncate }) {
    if (!write && !create) return this.#find(path);
    const folder = this.#changing(path);
    const found = folder.get(basename(path));
    if (found && exclusive) fail("exist");
    if (found?.children) fail("is-directory");
    const file = found ?? (create ? new Entry("") : fail("no-entry"));
    if (truncate) file.resize(0);
    folder.set(basename(path), file);
    return file;
  }
  /** @param {string} path */
  list(path) {
    return Array.from(childrenOf(this.#find(path)), ([name, { type }]) => ({ name, type }));
  }
  /** @param {string} path */
  mkdir(path) {
    if (this.#existing(path)) fail("exist");
    this.#changing(path).set(basename(path), new Entry());
  }
  /** @param {string} path */
  rmdir(path) {
    if (childrenOf(this.#find(path)).size) fail("not-empty");
    this.#changing(path).delete(basename(path));
  }
  /** @param {string} path */
  unlink(path) {
    if (this.#find(path).children) fail("is-directory");
    this.#changing(path).delete(basename(path));
  }
  /** @param {string} from @param {string} to */
  rename(from, to) {
    const entry = this.#find(from);
    const [source, target] = [this.#changing(from), this.#changing(to)];
    const replaced = target.get(basename(to));
    if (replaced === entry) return;
    if (to.startsWith(`${from}/`)) fail("invalid");
    if (replaced && replaced.type !== entry.type) {
      fail(entry.children ? "not-directory" : "is-directory");
    }
    if (replaced?.children?.size) fail("not-empty");
    source.delete(basename(from));
    target.set(basename(to), entry);
  }
  link() {
    fail("unsupported");
  }
  symlink() {
    fail("unsupported");
  }
  /** @param {string} path */
  readlink(path) {
    this.#find(path);
    return fail("invalid");
  }
  /** @param {string} path @param {number} _accessed @param {number} modified */
  setTimes(path, _accessed, modified) {
    this.#changing(path);
    this.#find(path).modified = modified;
  }
}
