// node:buffer: the `buffer` package, with native conversions in place of its loops.
import * as library from "buffer/";
import { decodeLatin1, decodeUtf8, encodeLatin1, encodeUtf8, view } from "../bytes.js";
import { failingAll } from "../errors.js";
import { isUtf8, wholeUtf8 } from "../globals/text.js";

const NodeBuffer = /** @type {any} */ (library.Buffer);

/** Node reads either alphabet, skips what is neither, and stops at padding. @param {string} text */
function fromBase64(text) {
  try {
    return Uint8Array.fromBase64(text);
  } catch {
    const digits = text.split("=")[0].replaceAll("-", "+").replaceAll("_", "/");
    const clean = digits.replace(/[^A-Za-z\d+/]/g, "");
    return Uint8Array.fromBase64(clean.length % 4 === 1 ? clean.slice(0, -1) : clean);
  }
}

/** @typedef {{ encode(text: string): Uint8Array, decode(bytes: Uint8Array): string }} Codec */
const UTF8 = { encode: encodeUtf8, decode: decodeUtf8 };
const LATIN1 = { encode: encodeLatin1, decode: decodeLatin1 };

/** @type {Record<string, Codec | undefined>} */
const CODECS = {
  utf8: UTF8,
  "utf-8": UTF8,
  latin1: LATIN1,
  binary: LATIN1,
  base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64() },
  base64url: {
    encode: fromBase64,
    decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
  },
  hex: {
    encode: (text) => Uint8Array.fromHex(text.slice(0, text.search(/[^\da-f]|$/i) & ~1)),
    decode: (bytes) => bytes.toHex(),
  },
};

/** @param {unknown} encoding */
const codec = (encoding) =>
  typeof encoding === "string" && encoding ? CODECS[encoding.toLowerCase()] : UTF8;

const { from, byteLength, isEncoding } = NodeBuffer;
const { toString, write } = NodeBuffer.prototype;

Object.assign(NodeBuffer, {
  /** @param {unknown} value @param {unknown} [encoding] @param {number} [length] */
  from(value, encoding, length) {
    const bytes = typeof value === "string" && codec(encoding)?.encode(value);
    return bytes
      ? Object.setPrototypeOf(bytes, NodeBuffer.prototype)
      : from(value, encoding, length);
  },
  /** @param {unknown} value @param {unknown} [encoding] */
  byteLength: (value, encoding) =>
    (typeof value === "string" && codec(encoding)?.encode(value).length) ||
    byteLength(value, encoding),
  /** @param {unknown} name */
  isEncoding: (name) => isEncoding(name) || name === "base64url",
});

Object.assign(NodeBuffer.prototype, {
  /** @this {Uint8Array} @param {string} [encoding] */
  toString(encoding, start = 0, end = this.length) {
    const part = view(this).subarray(Math.max(start, 0), Math.max(end, 0));
    return codec(encoding)?.decode(part) ?? toString.call(part, encoding);
  },
  /** @this {Uint8Array} @param {string} text @param {any[]} rest Offset, length and encoding. */
  write(text, ...rest) {
    const chosen = codec(rest.find((each) => typeof each === "string"));
    const [offset = 0, length = Infinity] = rest.filter((each) => typeof each === "number");
    if (!chosen || offset > this.length) return write.call(this, text, ...rest);
    const bytes = chosen.encode(text).subarray(0, Math.min(length, this.length - offset));
    const written = chosen === UTF8 ? wholeUtf8(bytes) : bytes.length;
    this.set(bytes.subarray(0, written), offset);
    return written;
  },
});

// Undocumented, but libraries call them.
for (const name of ["utf8", "latin1", "ascii", "base64", "hex"]) {
  /** @param {number} start @param {number} end */
  NodeBuffer.prototype[`${name}Slice`] = function (start, end) {
    return this.toString(name, start, end);
  };
  /** @param {string} text @param {number} offset @param {number} length */
  NodeBuffer.prototype[`${name}Write`] = function (text, offset, length) {
    return this.write(text, offset, length, name);
  };
}

const MAX_STRING_LENGTH = 2 ** 30 - 1;

export default {
  ...library,
  ...failingAll("buffer", ["transcode", "resolveObjectURL"]),
  Blob,
  File,
  atob,
  btoa,
  kStringMaxLength: MAX_STRING_LENGTH,
  constants: { MAX_LENGTH: 2 ** 31 - 1, MAX_STRING_LENGTH },
  /** @param {ArrayBufferView | ArrayBuffer} data */
  isUtf8: (data) => isUtf8(view(data)),
  /** @param {ArrayBufferView | ArrayBuffer} data */
  isAscii: (data) => view(data).every((byte) => byte < 0x80),
};
