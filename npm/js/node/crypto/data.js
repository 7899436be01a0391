// The forms in which node:crypto takes and gives bytes.
import { equalBytes } from "@noble/ciphers/utils.js";
import { view } from "../bytes.js";
import { coded, wrongType } from "../errors.js";

/**
 * @param {any} data Text, bytes or a secret key.
 * @param {BufferEncoding} [encoding]
 * @returns {Uint8Array}
 */
export function bytesOf(data, encoding) {
  if (typeof data === "string") return view(Buffer.from(data, encoding));
  if (ArrayBuffer.isView(data) || data instanceof ArrayBuffer) return view(data);
  if (data?.type === "secret") return view(data.export());
  throw wrongType("data", "of type string or an instance of Buffer, TypedArray, or DataView");
}

/** @param {Uint8Array} bytes @param {any} [encoding] @returns {any} Text, if it names one. */
export const encoded = (bytes, encoding) =>
  encoding && encoding !== "buffer" ? Buffer.from(bytes).toString(encoding) : Buffer.from(bytes);

/** Takes the same time wherever they differ. @param {unknown} first @param {unknown} second */
export function timingSafeEqual(first, second) {
  const [a, b] = [bytesOf(first), bytesOf(second)];
  if (a.length !== b.length) {
    const message = "Input buffers must have the same byte length";
    throw coded("ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", message, RangeError);
  }
  return equalBytes(a, b);
}
