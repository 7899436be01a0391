// Tells the bundler what each import stands for.
import { posix } from "node:path";
import { LATE, located, opaque } from "./sources.js";

/** @typedef {import("esbuild").OnResolveArgs} Import */

const CODE = /\.[cm]?js$|\/[^./]+$/;

export class Modules {
  /** Each source that went into the bundle. @type {Map<string, string>} */
  loaded = new Map();
  /** Each import that the bundler has failed to follow. @type {Set<string>} */
  #broken = new Set();
  /** The sources as the bundler gets them. @type {Map<string, string>} */
  #given = new Map();
  #tree;
  #bin;
  #builtins;

  /** @param {Tree} tree @param {string} bin @param {string[]} builtins */
  constructor(tree, bin, builtins) {
    this.#tree = tree;
    this.#bin = bin;
    this.#builtins = new Set(builtins);
  }

  /**
   * As under Node, an import that leads nowhere should fail when it runs, if it ever does.
   * @param {import("esbuild").Message[]} errors
   * @returns {boolean} whether another attempt could go further
   */
  postpone(errors) {
    const unresolved = errors.filter(({ text }) => text.startsWith("Could not resolve "));
    // From the end, so that an edit moves no place that is still to come.
    for (const { text, location } of unresolved.toReversed()) {
      if (!location) continue;
      const path = `/${location.file.replace(/^late:\//, "")}`;
      const id = /^Could not resolve "(.*)"$/.exec(text)?.[1];
      if (id) this.#broken.add(`${path}\n${id}`);
      else this.#given.set(path, opaque(this.#given.get(path) ?? "", location));
    }
    return unresolved.length > 0;
  }

  /** @returns {import("esbuild").Plugin} */
  plugin() {
    // Each call out of the bundler costs time, so relative imports make one only if need be.
    const filter = this.#broken.size ? /./ : /^[^.]|\.node$/;
    return {
      name: "modules",
      setup: (build) => {
        build.onResolve({ filter }, (it) => this.#resolve(it));
        loadStubs(build);
        build.onLoad({ filter: /./, namespace: "late" }, ({ pluginData: { id, resolveDir } }) => ({
          contents: `globalThis.__late[${id}] ??= () => require(${id})`,
          resolveDir,
        }));
        build.onLoad({ filter: /./, namespace: "file" }, ({ path }) => this.#load(path));
      },
    };
  }

  /** @param {Import} request */
  #resolve({ path: id, importer, resolveDir }) {
    if (id.startsWith(LATE)) return this.#late(id.slice(LATE.length), resolveDir);
    if (id.endsWith(".node")) return stub("__addon", id);
    if (this.#isBuiltin(id)) return stub("__builtin", id.replace(/^node:/, ""));
    const missing = /^[^./#]/.test(id) && !this.#isInstalled(id, resolveDir);
    return missing || this.#broken.has(`${importer}\n${id}`) ? stub("__builtin", id) : undefined;
  }

  /** @param {string} id @param {string} resolveDir */
  #late(id, resolveDir) {
    const found = id.startsWith(".")
      ? !id.endsWith(".json") && this.#tree.has(posix.join(resolveDir, id))
      : !this.#isBuiltin(id) && this.#isInstalled(id, resolveDir);
    if (!found) return { path: "undefined", namespace: "stub" };
    const pluginData = { id: JSON.stringify(id), resolveDir };
    return { path: `${resolveDir}/${id}!`, namespace: "late", pluginData };
  }

  /** @param {string} id */
  #isBuiltin(id) {
    return id.startsWith("node:") || this.#builtins.has(id);
  }

  /** @param {string} id @param {string} from */
  #isInstalled(id, from) {
    const name = id.split("/", id.startsWith("@") ? 2 : 1).join("/");
    for (let folder = from; folder.length > 1; folder = posix.dirname(folder)) {
      if (this.#tree.has(`${folder}/node_modules/${name}/package.json`)) return true;
    }
    return false;
  }

  /**
   * @param {string} path
   * @returns {Promise<import("esbuild").OnLoadResult>}
   */
  async #load(path) {
    const text = `${this.#tree.get(path)}`;
    if (path.endsWith(".json")) return { contents: text, loader: "json" };
    // A computed `require("./" + name)` draws in a whole folder, whatever it holds.
    if (!CODE.test(path) && path !== this.#bin) {
      return { contents: `module.exports = globalThis.${stub("__builtin", path).path}` };
    }
    this.loaded.set(path, text);
    const contents = this.#given.get(path) ?? (await located(path, text, path === this.#bin));
    this.#given.set(path, contents);
    return { contents, loader: "js" };
  }
}

/**
 * A module that the engine supplies, or fails to, when it is first used.
 * @param {"__builtin" | "__addon"} source
 * @param {string} id
 */
export function stub(source, id) {
  return { path: `${source}(${JSON.stringify(id)})`, namespace: "stub" };
}

/** @param {import("esbuild").PluginBuild} build */
export function loadStubs(build) {
  build.onLoad({ filter: /./, namespace: "stub" }, ({ path }) => ({
    contents: `module.exports = globalThis.${path}`,
  }));
}
