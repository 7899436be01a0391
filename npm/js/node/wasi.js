// Everything that the shim imports from the host.
export { default as stderr } from "wasi:cli/stderr@0.2.12";
export { default as clock } from "wasi:clocks/monotonic-clock@0.2.12";
export { default as preopens } from "wasi:filesystem/preopens@0.2.12";
export { default as outgoing } from "wasi:http/outgoing-handler@0.2.12";
export { default as http } from "wasi:http/types@0.2.12";
export { default as poll } from "wasi:io/poll@0.2.12";
export { default as random } from "wasi:random/random@0.2.12";
export { default as utf8 } from "belljar:npm/utf8";

/** @param {Disposable} resource */
export const drop = (resource) => resource[Symbol.dispose]();
