/** One package of NAME.lock. */
interface Locked {
  name: string;
  version: string;
  integrity: string;
}

/** NAME.lock, less its format's version. Each key of `packages` is a path in the tree. */
interface LockFile {
  package: string;
  bin: string;
  packages: Record<string, Locked>;
}

/** The files of a package and its dependencies, by absolute path. It exists only in memory. */
type Tree = Map<string, Buffer>;

declare module "@npmcli/config/lib/definitions/index.js" {
  const all: { definitions: never; shorthands: never; flatten: never };
  export default all;
}

declare module "esbuild-wasm/esm/browser.js" {
  export * from "esbuild";
}
