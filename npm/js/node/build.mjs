// How esbuild bundles the shim. Only our own code and pinned libraries pass through here.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const HERE = import.meta.dirname;
const LIBRARIES = join(HERE, "../node_modules");

/** @type {string[]} The modules that the shim provides, without `node:`. */
export const BUILTINS = JSON.parse(readFileSync(join(HERE, "builtins.json"), "utf8"));

/** A synchronous export cannot run QuickJS's job queue, so async code becomes generators. */
const LOWERED = {
  "dynamic-import": false,
  "async-await": false,
  "async-generator": false,
  "for-await": false,
  using: false,
};

/** Libraries that are a built-in module as they stand. @type {Record<string, string>} */
const WHOLE = {
  assert: "assert/build/assert.js",
  string_decoder: "string_decoder/lib/string_decoder.js",
};

/** undici's dispatchers that open sockets. */
const SOCKET_DISPATCHER =
  /undici[\\/]lib[\\/]dispatcher[\\/](([\w-]*proxy-)?agent|(h2c-)?client|[\w-]*pool)\.js$/;

/** @param {string} file */
const load = (file) => `require(${JSON.stringify(file)})`;

/** The expression for a built-in: ours, or else a library's. @param {string} id */
function builtin(id) {
  const own = join(HERE, "modules", `${id}.js`);
  if (existsSync(own)) return `${load(own)}.default`;
  if (id in WHOLE) return load(join(LIBRARIES, WHOLE[id]));
  return `${load(join(LIBRARIES, "unenv/dist/runtime/node", `${id}.mjs`))}.default`;
}

/** @type {import("esbuild").Plugin} */
const builtins = {
  name: "builtins",
  setup(build) {
    /** @param {string} contents */
    const source = (contents) => ({ contents, resolveDir: HERE });

    build.onResolve({ filter: /^(node:)?[a-z_0-9/]+$/ }, ({ path }) => {
      const id = path.replace(/^node:|\/$/g, "");
      // A final slash asks for the npm package, which `process` does not need.
      const isPackage = path.endsWith("/") && id !== "process";
      return BUILTINS.includes(id) && !isPackage ? { path: id, namespace: "builtin" } : undefined;
    });
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) =>
      source(`module.exports = ${builtin(path)}`),
    );

    build.onResolve({ filter: /^shim:builtins$/ }, ({ path }) => ({ path, namespace: "table" }));
    build.onLoad({ filter: /./, namespace: "table" }, () =>
      source(`export default {${BUILTINS.map((id) => `"${id}": () => require("node:${id}")`)}}`),
    );

    // These packages export too little for their parts to be imported by name.
    build.onResolve({ filter: /^(dc-polyfill|unenv\/dist)\// }, ({ path }) => ({
      path: join(LIBRARIES, path),
    }));
    // This file takes a prototype from an async generator, which lowering would turn into another.
    build.onLoad({ filter: /dist[\\/]inspect\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(
        /async function\* ?\(\) ?\{\}/g,
        '(0, eval)("($&)")',
      ),
    }));
    build.onLoad({ filter: SOCKET_DISPATCHER }, () =>
      source(`module.exports = require("./http/dispatcher.js").HostDispatcher`),
    );
    build.onLoad({ filter: /unenv[\\/]dist[\\/]runtime[\\/]_internal[\\/]utils\.mjs$/ }, () =>
      source(`export * from "./unenv.js"`),
    );
  },
};

/** @satisfies {import("esbuild").BuildOptions} */
export const shimOptions = {
  bundle: true,
  write: false,
  format: "esm",
  platform: "browser",
  external: ["wasi:*", "belljar:*"],
  supported: LOWERED,
  // So that fetch calls itself "node", as it does there.
  define: { __UNDICI_IS_NODE__: "true" },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  logLevel: "error",
  plugins: [builtins],
};
