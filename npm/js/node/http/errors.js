// wasi:http's errors, with the codes that Node's callers look for.
import { coded } from "../errors.js";

/** @type {[RegExp, string][]} */
const CODES = [
  [/denied|prohibited/, "EACCES"],
  [/^DNS|not-found/, "ENOTFOUND"],
  [/refused|unavailable/, "ECONNREFUSED"],
  [/timeout/, "ETIMEDOUT"],
  [/terminated|incomplete/, "ECONNRESET"],
  [/^TLS|protocol/, "EPROTO"],
];

/** @param {Wasi.Variant} failure @param {string} authority */
export function networkError({ tag, val }, authority) {
  const code = CODES.find(([tags]) => tags.test(tag))?.[1] ?? "EIO";
  const reason = typeof val === "string" ? val : tag.replaceAll("-", " ");
  return coded(code, `${code}: the request to ${authority} failed: ${reason}`);
}
