// Makes one script of a tool project in this folder. The code is the user's own, so the bundler
// may read the disk.
import { SourceMap } from "node:module";
import { resolve } from "node:path";
import { build, formatMessages } from "esbuild";
import { AS_MAIN, lower } from "./lower.js";
import { loadStubs, stub } from "./modules.js";

const NOT_THE_AUTHORS = /node_modules\/|^(<|stub:|belljar\.ts$)/;
/** Libraries ask where they are as they load. No file is there. */
const PLACE = { url: "file:///pkg/tools.js", filename: "/pkg/tools.js", dirname: "/pkg" };

/**
 * An expression for the `Bundle` of `js/engine/project.js`.
 * @param {string} entry
 * @param {string[]} builtins the modules that the engine has
 */
export async function bundleProject(entry, builtins) {
  const { code, map } = await lower(await link(entry, builtins), { sourcemap: true });
  return `(() => {${code}\nreturn {main, lines: ${JSON.stringify(ownLines(code, map))}};})()`;
}

/** @param {string} entry @param {string[]} builtins */
async function link(entry, builtins) {
  const path = JSON.stringify(resolve(entry));
  try {
    const { outputFiles } = await build({
      stdin: {
        contents: `import * as all from ${path}; globalThis.__exports = all;`,
        resolveDir: process.cwd(),
      },
      bundle: true,
      ...AS_MAIN,
      platform: "node",
      conditions: [],
      supported: { using: false, decorators: false },
      define: {
        "import.meta": JSON.stringify(PLACE),
        __dirname: JSON.stringify(PLACE.dirname),
        __filename: JSON.stringify(PLACE.filename),
      },
      keepNames: true,
      sourcemap: "inline",
      sourcesContent: false,
      write: false,
      logLevel: "silent",
      plugins: [fromTheEngine(builtins)],
    });
    return outputFiles[0].text;
  } catch (error) {
    const { errors } = /** @type {Partial<import("esbuild").BuildFailure>} */ (error);
    if (!errors) throw error;
    // The notes suggest options of the bundler, which a project cannot set.
    const plain = errors.map((it) => ({ ...it, notes: [] }));
    const text = (await formatMessages(plain, { kind: "error" })).join("").trimEnd();
    const remedy = /Could not resolve "[^./]/.test(text) ? "\n`npm install` adds a package." : "";
    throw new Error(`its code cannot be bundled:\n${text}${remedy}`, { cause: error });
  }
}

/**
 * @param {string[]} builtins
 * @returns {import("esbuild").Plugin}
 */
function fromTheEngine(builtins) {
  return {
    name: "engine",
    setup(build) {
      const filter = new RegExp(`^node:|^(${builtins.join("|")})$`);
      build.onResolve({ filter }, ({ path }) => stub("__builtin", path.replace(/^node:/, "")));
      build.onResolve({ filter: /\.node$/ }, ({ path }) => stub("__addon", path));
      loadStubs(build);
    },
  };
}

/**
 * The engine reads no source map, so it gets a table. For each line of the author's, that has the
 * columns where another of their lines begins, as in a chain of calls that the bundler has joined.
 * @param {string} code
 * @param {string} map
 */
function ownLines(code, map) {
  const places = new SourceMap(JSON.parse(map));
  /** @param {number} line @param {number} column */
  function placeOf(line, column) {
    const entry = places.findEntry(line, column);
    if (!("originalSource" in entry) || entry.generatedLine !== line) return undefined;
    const file = decodeURIComponent(entry.originalSource);
    return NOT_THE_AUTHORS.test(file) ? undefined : `${file}:${entry.originalLine + 1}`;
  }

  /** @type {Record<number, [number, string][]>} */
  const lines = {};
  code.split("\n").forEach((text, line) => {
    if (!placeOf(line, text.length)) return;
    for (const { index } of text.matchAll(/[\w$]+/g)) {
      const [place, parts] = [placeOf(line, index), (lines[line + 1] ??= [])];
      if (place && place !== parts.at(-1)?.[1]) parts.push([parts.length ? index + 1 : 0, place]);
    }
  });
  return lines;
}
