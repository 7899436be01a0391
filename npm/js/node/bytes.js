// Text to bytes and back. A loop over a megabyte is slow in QuickJS, so each of these is native.
import { utf8 } from "./wasi.js";

/** Libraries encode short constants while the engine is made, when there is no host to ask. */
const SHORT = 256;

/** @param {string} text */
export function encodeUtf8(text) {
  const whole = text.toWellFormed();
  return whole.length > SHORT
    ? utf8.encode(whole)
    : encodeLatin1(unescape(encodeURIComponent(whole)));
}

/** @param {Uint8Array} bytes */
export const decodeUtf8 = (bytes) => utf8.decode(bytes);

/** Keeps the low byte of each character, as Node does. @param {string} text */
export function encodeLatin1(text) {
  try {
    return Uint8Array.fromBase64(btoa(text));
  } catch {
    return Uint8Array.from({ length: text.length }, (_, at) => text.charCodeAt(at));
  }
}

/** @param {Uint8Array} bytes */
export const decodeLatin1 = (bytes) => atob(bytes.toBase64());

/** The same memory, as plain bytes. @param {ArrayBufferView | ArrayBufferLike} data */
export const view = (data) =>
  ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);

/** A copy, in memory of its own. @param {Uint8Array[]} parts */
export function concat(parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}
