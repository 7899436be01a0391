// The operations on a path that a volume does in one step.
/** @import { Volume } from "./volume.d.ts" */
import { basename, dirname, join, resolve } from "node:path";
import { attempt, fail } from "./errors.js";
import { Dirent, Stats } from "./stats.js";
import { locate, pathText, volumeAt } from "./volumes.js";

const W_OK = 2;

/**
 * @template T
 * @param {string} syscall
 * @param {unknown} name
 * @param {(volume: Volume, path: string) => T} work
 */
const at = (syscall, name, work) =>
  attempt(syscall, [pathText(name)], () => {
    const path = name === "" ? fail("no-entry") : locate(name);
    return work(volumeAt(path), path);
  });

/** @param {"rename" | "link"} syscall */
const between = (syscall) => (/** @type {unknown} */ from, /** @type {unknown} */ to) =>
  attempt(syscall, [pathText(from), pathText(to)], () => {
    const volume = volumeAt(locate(from));
    if (volume !== volumeAt(locate(to))) fail("cross-device");
    volume[syscall](locate(from), locate(to));
  });

/** @param {"stat" | "lstat"} syscall */
const examining =
  (syscall) =>
  (/** @type {unknown} */ name, { throwIfNoEntry = true, bigint = false } = {}) => {
    try {
      const status = at(syscall, name, (volume, path) => volume.stat(path, syscall === "stat"));
      return new Stats(status, bigint);
    } catch (/** @type {any} */ error) {
      if (throwIfNoEntry || !["ENOENT", "ENOTDIR"].includes(error.code)) throw error;
      return undefined;
    }
  };

export const stat = examining("stat");
export const lstat = examining("lstat");
export const rename = between("rename");
export const link = between("link");

/** @param {unknown} name */
export const access = (name, mode = 0) =>
  at("access", name, (volume, path) => {
    volume.stat(path, true);
    if (mode & W_OK && !volume.writable(path)) fail("read-only");
  });

/** WASI has no permissions to change, like some disks that Node runs on. @param {unknown} name */
export const chmod = (name) => void at("chmod", name, (volume, path) => volume.stat(path, true));

/** @param {unknown} name */
export const unlink = (name) => at("unlink", name, (volume, path) => volume.unlink(path));

/** @param {unknown} name */
export const rmdir = (name) => at("rmdir", name, (volume, path) => volume.rmdir(path));

/** @param {unknown} name */
export const readlink = (name) => at("readlink", name, (volume, path) => volume.readlink(path));

/** @param {unknown} target @param {unknown} name */
export const symlink = (target, name) =>
  at("symlink", name, (volume, path) => volume.symlink(pathText(target), path));

/** @param {Date | number} time A number is in seconds. */
const milliseconds = (time) => (time instanceof Date ? time.getTime() : time * 1000);

/** @param {unknown} name @param {Date | number} accessed @param {Date | number} modified */
export const utimes = (name, accessed, modified) =>
  at("utime", name, (volume, path) =>
    volume.setTimes(path, milliseconds(accessed), milliseconds(modified)),
  );

/**
 * @param {unknown} name
 * @param {any} [options]
 * @returns {string | undefined} The first one made.
 */
export function mkdir(name, options) {
  if (!options?.recursive) return void at("mkdir", name, (volume, path) => volume.mkdir(path));
  if (stat(name, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const first = mkdir(dirname(locate(name)), options);
  mkdir(name);
  return first ?? locate(name);
}

/** @param {unknown} name @param {any} [options] */
export function readdir(name, options) {
  const found = [];
  const folders = [""];
  for (const inner of folders) {
    const folder = inner ? join(pathText(name), inner) : pathText(name);
    const entries = at("scandir", folder, (volume, path) => volume.list(path));
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const relative = join(inner, entry.name);
      found.push(options?.withFileTypes ? new Dirent(entry.type, entry.name, folder) : relative);
      if (options?.recursive && entry.type === "directory") folders.push(relative);
    }
  }
  return found;
}

/** @param {string} path It exists, so its links form no loop. @returns {string} */
function withoutLinks(path) {
  if (path === "/") return path;
  const folder = withoutLinks(dirname(path));
  const whole = join(folder, basename(path));
  return lstat(whole)?.isSymbolicLink() ? withoutLinks(resolve(folder, readlink(whole))) : whole;
}

/** @param {unknown} name */
export const realpath = (name) =>
  at("realpath", name, (volume, path) => volume.stat(path, true) && withoutLinks(path));
