// `require` for what the bundler could not resolve: built-ins, JSON files and late dependencies.
import { readFileSync } from "node:fs";
import path from "node:path";
import process from "node:process";
import table from "shim:builtins";
import { coded, failing } from "./errors.js";
import { locate, volumeAt } from "./fs/volumes.js";
import { expose } from "./globals/expose.js";

/** Dependencies that the bundle registers by path. @type {Record<string, () => unknown>} */
const late = Object.create(null);

export const builtinModules = Object.keys(table).filter((id) => id !== "undici");

/** @param {string} id */
const bare = (id) => id.replace(/^node:/, "");

/** @param {string} id */
export const isBuiltin = (id) => builtinModules.includes(bare(id));

/** @param {string} id */
const loaderOf = (id) => (Object.hasOwn(table, bare(id)) ? table[bare(id)] : late[id]);

/** @param {string} file */
function isFile(file) {
  try {
    return volumeAt(file).stat(file, true).type === "regular-file";
  } catch {
    return false;
  }
}

/** @param {string | URL} from The path or URL of the requiring file. */
export function createRequire(from) {
  const place = String(from);
  const file = locate(place.startsWith("file:") ? new URL(place) : place);
  const folder = place.endsWith("/") ? file : path.dirname(file);

  /** @param {string} id */
  function resolve(id) {
    if (loaderOf(id)) return id;
    const bases = [folder];
    if (!/^[./]/.test(id)) {
      while (bases[0] !== "/") bases.unshift(path.dirname(bases[0]));
      bases.reverse().forEach((base, at) => (bases[at] = path.join(base, "node_modules")));
    }
    const candidates = bases.map((base) => path.resolve(base, id));
    const found = candidates
      .flatMap((each) => [each, `${each}.json`])
      .find((each) => each in late || isFile(each));
    if (!found) throw coded("MODULE_NOT_FOUND", `Cannot find module '${id}'`);
    return found;
  }

  /** @param {string} id */
  function require(id) {
    const found = resolve(id);
    if (loaderOf(found)) return loaderOf(found)();
    if (!found.endsWith(".json")) return failing(`Loading ${found} while running`)();
    return JSON.parse(readFileSync(found, "utf8").replace(/^\uFEFF/, ""));
  }

  return Object.assign(require, { resolve, cache: {}, extensions: {} });
}

/** Stands in for a native add-on. Packages load these without using them. @param {string} file */
function addon(file) {
  const fail = failing(`The native add-on ${file}`);
  /** @type {ProxyHandler<object>} */
  const members = {
    get: (_, key) =>
      typeof key === "string" && !/^(then|__esModule)$/.test(key) ? fail : undefined,
  };
  return new Proxy({}, members);
}

const require = createRequire("/");
process.getBuiltinModule = (/** @type {string} */ id) => (isBuiltin(id) ? require(id) : undefined);
expose({ __builtin: require, __addon: addon, __late: late });
