// What `stat` and `readdir` return.

/** WASI has no permission bits, so each type has the usual ones. @type {Record<string, number>} */
const MODES = { directory: 0o40755, "regular-file": 0o100644, "symbolic-link": 0o120777 };

class Typed {
  #type;

  /** @param {string} type */
  constructor(type) {
    this.#type = type;
  }
  isFile() {
    return this.#type === "regular-file";
  }
  isDirectory() {
    return this.#type === "directory";
  }
  isSymbolicLink() {
    return this.#type === "symbolic-link";
  }
  isFIFO() {
    return this.#type === "fifo";
  }
  isSocket() {
    return this.#type === "socket";
  }
  isBlockDevice() {
    return this.#type === "block-device";
  }
  isCharacterDevice() {
    return this.#type === "character-device";
  }
}

export class Dirent extends Typed {
  /** @param {string} type @param {string} name @param {string} parentPath */
  constructor(type, name, parentPath) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }
}

export class Stats extends Typed {
  /** @param {import("./volume.d.ts").Status} status */
  constructor({ type, size, ino, links, accessed, modified, changed }, bigint = false) {
    super(type);
    this.size = size;
    const blocks = Math.ceil(size / 512);
    const owner = { uid: process.getuid?.(), gid: process.getgid?.() };
    Object.assign(this, owner, { mode: MODES[type] ?? 0, nlink: links, ino, blocks });
    Object.assign(this, { dev: 0, rdev: 0, blksize: 4096 });
    // Node too gives the time of the last change where the time of birth is unknown.
    const times = { atime: accessed, mtime: modified, ctime: changed, birthtime: changed };
    for (const [name, time] of Object.entries(times)) {
      Object.assign(this, { [`${name}Ms`]: time, [name]: new Date(Math.round(time)) });
      if (bigint) Object.assign(this, { [`${name}Ns`]: time * 1e6 });
    }
    for (const [name, value] of bigint ? Object.entries(this) : []) {
      if (typeof value === "number") Object.assign(this, { [name]: BigInt(Math.floor(value)) });
    }
  }
}
