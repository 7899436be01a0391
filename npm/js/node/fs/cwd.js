// The working folder.
import process from "node:process";
import { attempt, fail } from "./errors.js";
import { locate, volumeAt } from "./volumes.js";

let folder = "/";

process.cwd = () => folder;
process.chdir = (name) =>
  attempt("chdir", [name], () => {
    const path = locate(name);
    if (volumeAt(path).stat(path, true).type !== "directory") fail("not-directory");
    folder = path;
  });
