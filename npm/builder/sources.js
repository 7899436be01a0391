// What a source file loses by being bundled: where it is, and the modules that it loads by hand.
import { posix } from "node:path";
import { pathToFileURL } from "node:url";
import { transform } from "esbuild";

/** An import of this and a module's id makes the module known to `createRequire`. */
export const LATE = "belljar-late:";

const NEEDS_ITS_PLACE = /import\.meta|__dirname|__filename|require\.main/;
const REQUIRED =
  /(?:[rR]equire[\w$]*|import\.meta\.url\))(?:\.resolve)?\(\s*["']([\w@.][\w@./-]*)["']\s*\)/g;

/**
 * The folder of the package that a file is in.
 * @param {string} path
 */
export function packageOf(path) {
  return /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? "/pkg";
}

/**
 * @param {string} path
 * @param {string} text
 * @param {boolean} main whether it is the program
 */
export async function located(path, text, main) {
  const source = text.replace(/^\uFEFF?#!.*/, "");
  if (!NEEDS_ITS_PLACE.test(source)) return source;
  const meta = {
    url: pathToFileURL(path).href,
    filename: path,
    dirname: posix.dirname(path),
    main,
  };
  const define = {
    "import.meta": JSON.stringify(meta),
    __dirname: JSON.stringify(meta.dirname),
    __filename: JSON.stringify(path),
    ...(main && { "require.main": "module" }),
  };
  // Native esbuild is safe here: `transform` opens no file.
  const { code } = await transform(source, { define, sourcefile: path, logLevel: "silent" });
  return lateImports(source) + code;
}

/**
 * The bundler does not follow a `require` that came from `createRequire`.
 * @param {string} source
 */
function lateImports(source) {
  if (!source.includes("createRequire") || !source.includes("import.meta")) return "";
  const ids = new Set([...source.matchAll(REQUIRED)].map(([, id]) => id));
  return [...ids].map((id) => `import ${JSON.stringify(LATE + id)};`).join("");
}

/**
 * Hides a computed path from the bundler, which would look for every file that it could name.
 * @param {string} source
 * @param {import("esbuild").Location} location where the path begins
 */
export function opaque(source, { line, column }) {
  const lines = source.split(/(?<=\n|\r(?!\n)|\u2028|\u2029)/);
  const bytes = Buffer.from(lines[line - 1] ?? "");
  lines[line - 1] = `${bytes.subarray(0, column)}globalThis.undefined??${bytes.subarray(column)}`;
  return lines.join("");
}
