// Rewrites linked code into what the engine can run.
import { transform } from "esbuild";

/** The engine runs promises on its own loop, which native `await` would bypass. */
const LOWERED = { "async-await": false, "async-generator": false, "for-await": false };
/** Libraries reach the prototype of async iterators through this, so it must stay native. */
const ASYNC_GENERATOR = /(?<=getPrototypeOf\()async function\s*\*\s*\(\)\s*\{\s*\}/g;

/**
 * Links code as a function, since a top-level `await` cannot be lowered. The inner block lets it
 * declare `require`.
 * @satisfies {import("esbuild").BuildOptions}
 */
export const AS_MAIN = {
  format: "esm",
  banner: { js: "async function main(require) {{" },
  footer: { js: "}}" },
};

/**
 * @param {string} linked
 * @param {import("esbuild").TransformOptions} options
 */
export function lower(linked, options) {
  return transform(linked.replace(ASYNC_GENERATOR, '(0, eval)("(async function* () {})")'), {
    supported: { ...LOWERED, "dynamic-import": false },
    legalComments: "none",
    logLevel: "silent",
    ...options,
  });
}
