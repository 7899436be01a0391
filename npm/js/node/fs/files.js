// The operations on whole files and trees.
import { dirname, join } from "node:path";
import { coded, unsupported, wrongType } from "../errors.js";
import { close, fstat, ftruncate, open, read, write } from "./descriptors.js";
import { lstat, mkdir, readdir, readlink, rmdir, symlink, unlink, utimes } from "./paths.js";
import { locate, pathText } from "./volumes.js";

const COPYFILE_EXCL = 1;

/** @param {any} options They, or only an encoding. */
export const optionsOf = (options) =>
  typeof options === "string" ? { encoding: options } : (options ?? {});

/**
 * @template T
 * @param {any} file A path or a descriptor.
 * @param {string} flags
 * @param {(fd: number) => T} work
 */
function opened(file, flags, work) {
  if (typeof (file?.fd ?? file) === "number") return work(file.fd ?? file);
  const fd = open(file, flags);
  try {
    return work(fd);
  } finally {
    close(fd);
  }
}

/** @param {unknown} file @param {unknown} [options] */
export function readFile(file, options) {
  const { encoding, flag = "r" } = optionsOf(options);
  return opened(file, flag, (fd) => {
    const space = Buffer.alloc(fstat(fd).size);
    const content = space.subarray(0, read(fd, space));
    return encoding ? content.toString(encoding) : content;
  });
}

/** @param {unknown} file @param {unknown} data @param {unknown} [options] */
export function writeFile(file, data, options) {
  const { encoding, flag = "w" } = optionsOf(options);
  const bytes = typeof data === "string" ? Buffer.from(data, encoding) : data;
  if (!ArrayBuffer.isView(bytes))
    throw wrongType("data", "of type string or an instance of Buffer");
  opened(file, flag, (fd) => write(fd, bytes));
}

/** @param {unknown} file @param {unknown} data @param {unknown} [options] */
export const appendFile = (file, data, options) =>
  writeFile(file, data, { ...optionsOf(options), flag: optionsOf(options).flag || "a" });

/** @param {unknown} from @param {unknown} to */
export const copyFile = (from, to, mode = 0) =>
  writeFile(to, readFile(from), { flag: mode & COPYFILE_EXCL ? "wx" : "w" });

/** @param {unknown} file */
export const truncate = (file, size = 0) => opened(file, "r+", (fd) => ftruncate(fd, size));

/** @param {string} prefix */
export function mkdtemp(prefix) {
  const path = prefix + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
  mkdir(path);
  return path;
}

/** @param {unknown} path */
const names = (path) => /** @type {string[]} */ (readdir(path));

/** @param {unknown} path */
export function rm(path, { force = false, recursive = false } = {}) {
  const stats = lstat(path, { throwIfNoEntry: !force });
  if (!stats) return;
  if (!stats.isDirectory()) return unlink(path);
  if (!recursive) throw coded("ERR_FS_EISDIR", `Path is a directory: ${pathText(path)}`);
  for (const name of names(path)) rm(join(pathText(path), name), { recursive });
  rmdir(path);
}

/**
 * @param {unknown} source
 * @param {unknown} target
 * @param {import("node:fs").CopySyncOptions} options
 */
export function cp(source, target, options = {}) {
  const [from, to] = [pathText(source), pathText(target)];
  if (options.dereference) throw unsupported("fs.cp with dereference");
  const wanted = /** @type {any} */ (options.filter ? options.filter(from, to) : true);
  if (wanted?.then) throw unsupported("fs.cp with an async filter");
  if (!wanted) return;
  if (`${locate(to)}/`.startsWith(`${locate(from)}/`)) {
    throw coded("ERR_FS_CP_EINVAL", `Cannot copy ${from} into itself`);
  }
  const stats = lstat(from);
  if (stats?.isDirectory()) {
    if (!options.recursive) throw coded("ERR_FS_EISDIR", `Recursive option is required: ${from}`);
    mkdir(to, options);
    for (const name of names(from)) cp(join(from, name), join(to, name), options);
    return;
  }
  const kept = options.force === false && lstat(to, { throwIfNoEntry: false });
  if (kept && options.errorOnExist) throw coded("ERR_FS_CP_EEXIST", `${to} already exists`);
  if (kept) return;
  mkdir(dirname(to), { recursive: true });
  if (stats?.isSymbolicLink()) symlink(readlink(from), to);
  else copyFile(from, to);
  if (options.preserveTimestamps && stats?.isFile()) {
    const { atime, mtime } = /** @type {any} */ (stats);
    utimes(to, atime, mtime);
  }
}
