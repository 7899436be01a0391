// Libraries that bring no types, and the table that build.mjs writes.

/** A callback of package code, which may take and return anything. */
type Callback = (...args: any[]) => any;

declare module "shim:builtins" {
  const table: Record<string, () => any>;
  export default table;
}
declare module "events/" {
  import { EventEmitter } from "node:events";
  export default EventEmitter;
}
declare module "path-browserify" {
  import path from "node:path";
  export default path;
}
declare module "@pkgjs/parseargs" {
  export { parseArgs } from "node:util";
}
declare module "core-js/*";
declare module "dc-polyfill/*";
declare module "undici/lib/*";
declare module "unenv/dist/*";
declare module "readable-stream/*";
