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

export default Object.assign(path, {
  win32,
  matchesGlob: failing("path.matchesGlob"),
  /** @param {string} file */
  toNamespacedPath: (file) => file,
});
