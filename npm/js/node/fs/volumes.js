// Which volume a path lies in.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { coded, wrongType } from "../errors.js";
import { drop, preopens } from "../wasi.js";
import { Memory } from "./memory.js";
import { Mount } from "./mount.js";

const memory = new Memory();
/** The top folders of the package's files, which no mount covers. */
const embedded = new Set();
/** Innermost first. @type {Mount[] | undefined} */
let mounts;

/** @param {Record<string, string | Uint8Array>} files */
export function embed(files) {
  for (const [path, content] of Object.entries(files)) {
    memory.add(path, content);
    embedded.add(path.split("/")[1]);
  }
}

/** A path as text, in whichever form Node takes it. @param {unknown} path */
export function pathText(path) {
  if (path instanceof URL) return fileURLToPath(path);
  if (typeof path !== "string" && !Buffer.isBuffer(path)) {
    throw wrongType("path", "of type string or an instance of Buffer or URL");
  }
  if (path.includes("\0")) {
    throw coded("ERR_INVALID_ARG_VALUE", "The argument 'path' must have no null bytes", TypeError);
  }
  return String(path);
}

/** @param {unknown} path */
export const locate = (path) => resolve(pathText(path));

function openMounts() {
  const all = preopens
    .getDirectories()
    .map(([folder, path]) => new Mount(folder, resolve("/", path)));
  // So that the folders above a mount exist, and list it.
  for (const { prefix } of all) memory.add(prefix);
  return all.sort((a, b) => b.prefix.length - a.prefix.length);
}

/** @param {string} path Absolute. @returns {import("./volume.d.ts").Volume} */
export function volumeAt(path) {
  if (embedded.has(path.split("/")[1])) return memory;
  mounts ??= openMounts();
  return mounts.find(({ prefix }) => `${path}/`.startsWith(prefix)) ?? memory;
}

/** They open again when next used. */
export function closeMounts() {
  for (const { folder } of mounts ?? []) drop(folder);
  mounts = undefined;
}
