// Makes one script of a package's program, for the engine to evaluate.
import { posix } from "node:path";
import { assets } from "./assets.js";
import { confinedEsbuild } from "./confined.js";
import { hints, speaksMcp } from "./hints.js";
import { AS_MAIN, lower } from "./lower.js";
import { Modules } from "./modules.js";

/** @typedef {import("esbuild").BuildFailure} Failure */

const MAX_ATTEMPTS = 3;

/**
 * @param {Tree} tree
 * @param {LockFile} lock
 * @param {string[]} builtins the modules that the engine has
 */
export async function bundle(tree, lock, builtins) {
  const bin = findBin(tree, lock);
  const modules = new Modules(tree, bin, builtins);
  try {
    const linked = await link(await confinedEsbuild(tree), modules, bin);
    const { code } = await lower(linked, { minifyWhitespace: true });
    const files = assets(tree, modules.loaded, bin);
    return {
      code: `(() => {${code}\nreturn {main, bin: ${JSON.stringify(bin)}, files: ${files}};})()`,
      speaksMcp: speaksMcp(modules.loaded),
      hints: hints(modules.loaded, bin),
    };
  } catch (error) {
    const [first] = /** @type {Partial<Failure>} */ (error).errors ?? [];
    if (!first) throw error;
    const place = first.location ? ` in ${first.location.file.replace(/^\/?pkg\//, "")}` : "";
    throw new Error(`its code cannot be bundled: ${first.text}${place}; try another version`, {
      cause: error,
    });
  }
}

/**
 * @param {typeof import("esbuild")} esbuild
 * @param {Modules} modules
 * @param {string} bin
 */
async function link(esbuild, modules, bin) {
  for (let attempt = 1; ; attempt++) {
    try {
      const { outputFiles } = await esbuild.build({
        stdin: { contents: `import ${JSON.stringify(bin)}`, resolveDir: "/" },
        absWorkingDir: "/",
        bundle: true,
        ...AS_MAIN,
        platform: "node",
        // Node heeds none of these: "module" conditions, `sideEffects` and tsconfig.json.
        conditions: [],
        ignoreAnnotations: true,
        tsconfigRaw: {},
        // Else a class that is renamed to avoid a clash would report another `name`.
        keepNames: true,
        minifyWhitespace: true,
        write: false,
        logLevel: "silent",
        plugins: [modules.plugin()],
      });
      return outputFiles[0].text;
    } catch (error) {
      const { errors = [] } = /** @type {Partial<Failure>} */ (error);
      if (attempt === MAX_ATTEMPTS || !modules.postpone(errors)) throw error;
    }
  }
}

/**
 * @param {Tree} tree
 * @param {LockFile} lock
 */
function findBin(tree, lock) {
  const folder = `/pkg/node_modules/${lock.package}`;
  const manifest = `${tree.get(`${folder}/package.json`) ?? "{}"}`.trim();
  const { bin = {} } = JSON.parse(manifest);
  const listed = Object.entries(bin).find(([name]) => posix.basename(name) === lock.bin)?.[1];
  const path = posix.join(folder, posix.join("/", `${typeof bin === "string" ? bin : listed}`));
  const file = tree.get(path);
  if (!file) throw new Error(`its program ${lock.bin} is not in the package; try another version`);
  const opening = `${file.subarray(0, 200)}`;
  if (opening.includes("\0") || /^#!(?!.*(node|bun))/.test(opening)) {
    throw new Error(
      `its program ${lock.bin} is not JavaScript; run it elsewhere, and add that with ` +
        "`belljar add mcp:URL`",
    );
  }
  return path;
}
