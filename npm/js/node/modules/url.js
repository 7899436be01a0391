// node:url
import base from "unenv/dist/runtime/node/url.mjs";

/** Node does not warn packages that this is deprecated, and unenv does.
 * @param {any} url @param {boolean[]} options */
const parse = (url, ...options) =>
  url instanceof base.Url ? url : new base.Url().parse(url, ...options);

export default { ...base, parse };
