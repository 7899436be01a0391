// WASI's file errors, as Node reports them.
import { errno } from "unenv/dist/runtime/node/internal/os/constants.mjs";
import { coded } from "../errors.js";
import { jobs } from "../loop/jobs.js";

/** @type {Record<string, [string, string]>} */
const KNOWN = {
  access: ["EACCES", "permission denied"],
  "bad-descriptor": ["EBADF", "bad file descriptor"],
  "cross-device": ["EXDEV", "cross-device link not permitted"],
  exist: ["EEXIST", "file already exists"],
  "file-too-large": ["EFBIG", "file too large"],
  "insufficient-space": ["ENOSPC", "no space left on device"],
  invalid: ["EINVAL", "invalid argument"],
  "is-directory": ["EISDIR", "illegal operation on a directory"],
  loop: ["ELOOP", "too many symbolic links encountered"],
  "name-too-long": ["ENAMETOOLONG", "name too long"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
  "not-permitted": ["EPERM", "operation not permitted"],
  "read-only": ["EROFS", "read-only file system"],
  "not-mounted": ["EROFS", "read-only file system (only /tmp and writable mounts can change)"],
  unsupported: ["ENOTSUP", "operation not supported"],
};

/** @param {string} payload @returns {never} */
export function fail(payload) {
  throw { payload };
}

/**
 * @template T
 * @param {string} syscall
 * @param {string[]} paths As the caller wrote them.
 * @param {() => T} work
 */
export function attempt(syscall, paths, work) {
  // `process.exit` can only throw, so a `catch` or a `finally` still runs after it.
  if (jobs.stopped) throw new Error("The process has exited");
  try {
    return work();
  } catch (/** @type {any} */ error) {
    if (typeof error?.payload !== "string") throw error;
    const [code, meaning] = KNOWN[error.payload] ?? ["EIO", error.payload];
    const where = paths.map((path) => ` '${path}'`).join(" ->");
    const [path, dest] = paths;
    const details = { errno: -errno[code], syscall, ...(path && { path }), ...(dest && { dest }) };
    throw Object.assign(coded(code, `${code}: ${meaning}, ${syscall}${where}`), details);
  }
}
