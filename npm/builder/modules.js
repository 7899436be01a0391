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
        build.onLoad({ filter: /./, namespace: "late" }, ({ pluginData }) => pluginData);
        build.onLoad({ filter: /./, namespace: "file" }, ({ path }) => this.#load(path));
      },
    };
  }

  /** @param {Import} request */
  #resolve({ path: id, importer, resolveDir }) {
    if (id.startsWith(LATE)) return this.#late(id.slice(LATE.length), resolveDir);
    if (id.endsWith(".node")) return stub("__addon", id);
    if (this.#isBuiltin(id)) return stub("__builtin", id.replace(/^node:/, ""));
    const missing = /^[^./#]/.test(id) && !this.#installed(id, resolveDir);
    return missing || this.#broken.has(`${importer}\n${id}`) ? stub("__builtin", id) : undefined;
  }

  /** @param {string} id @param {string} resolveDir */
  #late(id, resolveDir) {
    const folder = id.startsWith(".")
      ? !id.endsWith(".json") && this.#tree.has(posix.join(resolveDir, id)) && resolveDir
      : !this.#isBuiltin(id) && this.#installed(id, resolveDir);
    if (!folder) return { path: "undefined", namespace: "stub" };
    // Two packages may mean different modules by one id.
    const place = JSON.stringify(posix.resolve(folder, id));
    const contents = `globalThis.__late[${place}] ??= () => require(${JSON.stringify(id)})`;
    return { path: `${resolveDir}/${id}!`, namespace: "late", pluginData: { contents, resolveDir } };
  }

  /** @param {string} id */
  #isBuiltin(id) {
    return id.startsWith("node:") || this.#builtins.has(id);
  }

  /** The `node_modules` that has its package. @param {string} id @param {string} from */
  #installed(id, from) {
    const name = id.split("/", id.startsWith("@") ? 2 : 1).join("/");
    for (let folder = from; folder.length > 1; folder = posix.dirname(folder)) {
      const modules = `${folder}/node_modules`;
      if (this.#tree.has(`${modules}/${name}/package.json`)) return modules;
    }
    return undefined;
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
