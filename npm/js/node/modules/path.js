// node:path, for POSIX.
import path from "path-browserify";
import { failing, failingAll } from "../errors.js";

const win32 = {
  ...failingAll("path.win32", Object.keys(path)),
  sep: "\\",
  delimiter: ";",
  /** @param {string} file */
  isAbsolute: (file) => /^([a-z]:)?[\\/]/i.test(file),
};

const { format } = path;

export default Object.assign(path, {
  /** @param {import("node:path").FormatInputPathObject} parts */
  format: (parts) => format({ ...parts, ext: parts.ext?.replace(/^[^.]/, ".$&") }),
  win32,
  matchesGlob: failing("path.matchesGlob"),
  /** @param {string} file */
  toNamespacedPath: (file) => file,
});
