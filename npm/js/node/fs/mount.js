// A folder that the manifest mounts, through wasi:filesystem.
/** @import { Access, OpenFile, Status, Volume } from "./volume.d.ts" */
import { drop } from "../wasi.js";

const FOLLOW = { symlinkFollow: true };

/** @param {Wasi.Datetime | null} time */
const milliseconds = (time) => (time ? Number(time.seconds) * 1e3 + time.nanoseconds / 1e6 : 0);

/** @param {number} time In milliseconds. */
const timestamp = (time) => ({
  tag: "timestamp",
  val: { seconds: BigInt(Math.floor(time / 1e3)), nanoseconds: Math.floor((time % 1e3) * 1e6) },
});

/** @param {Wasi.Stat} stat @param {{ lower: bigint }} identity @returns {Status} */
const status = (stat, identity) => ({
  type: stat.type,
  size: Number(stat.size),
  ino: Number(BigInt.asUintN(48, identity.lower)),
  links: Number(stat.linkCount),
  accessed: milliseconds(stat.dataAccessTimestamp),
  modified: milliseconds(stat.dataModificationTimestamp),
  changed: milliseconds(stat.statusChangeTimestamp),
});

/** @implements {Volume} */
export class Mount {
  /** @param {Wasi.Descriptor} folder @param {string} path */
  constructor(folder, path) {
    this.folder = folder;
    this.prefix = path.replace(/\/*$/, "/");
  }
  /** @param {string} path */
  #inside(path) {
    return path.slice(this.prefix.length) || ".";
  }

  writable() {
    return this.folder.getFlags().mutateDirectory;
  }
  /** @param {string} path @param {boolean} symlinkFollow */
  stat(path, symlinkFollow) {
    // Servers check a mount at start-up, and `statAt` would keep the snapshot out of the cache.
    if (path.length <= this.prefix.length)
      return status(this.folder.stat(), this.folder.metadataHash());
    const stat = this.folder.statAt({ symlinkFollow }, this.#inside(path));
    return status(stat, this.folder.metadataHashAt({ symlinkFollow }, this.#inside(path)));
  }
  /** @param {string} path @param {Access} access @returns {OpenFile} */
  open(path, { read = false, write = false, create = false, exclusive = false, truncate = false }) {
    const how = { create, exclusive, truncate };
    const file = this.folder.openAt(FOLLOW, this.#inside(path), how, { read, write });
    return {
      stat: () => status(file.stat(), file.metadataHash()),
      read: (length, offset) => file.read(BigInt(length), BigInt(offset))[0],
      write: (bytes, offset) => Number(file.write(bytes, BigInt(offset))),
      resize: (size) => file.setSize(BigInt(size)),
      sync: () => file.sync(),
      close: () => drop(file),
    };
  }
  /** @param {string} path */
  list(path) {
    using folder = this.folder.openAt(
      FOLLOW,
      this.#inside(path),
      { directory: true },
      { read: true },
    );
    using entries = folder.readDirectory();
    const all = [];
    for (let entry; (entry = entries.readDirectoryEntry());) all.push(entry);
    return all;
  }
  /** @param {string} path */
  mkdir(path) {
    this.folder.createDirectoryAt(this.#inside(path));
  }
  /** @param {string} path */
  rmdir(path) {
    this.folder.removeDirectoryAt(this.#inside(path));
  }
  /** @param {string} path */
  unlink(path) {
    this.folder.unlinkFileAt(this.#inside(path));
  }
  /** @param {string} from @param {string} to */
  rename(from, to) {
    this.folder.renameAt(this.#inside(from), this.folder, this.#inside(to));
  }
  /** @param {string} from @param {string} to */
  link(from, to) {
    this.folder.linkAt({ symlinkFollow: false }, this.#inside(from), this.folder, this.#inside(to));
  }
  /** @param {string} target @param {string} path */
  symlink(target, path) {
    this.folder.symlinkAt(target, this.#inside(path));
  }
  /** @param {string} path */
  readlink(path) {
    return this.folder.readlinkAt(this.#inside(path));
  }
  /** @param {string} path @param {number} accessed @param {number} modified */
  setTimes(path, accessed, modified) {
    this.folder.setTimesAt(FOLLOW, this.#inside(path), timestamp(accessed), timestamp(modified));
  }
}
