// TextEncoder and TextDecoder.
import { concat, decodeLatin1, decodeUtf8, encodeUtf8, view } from "../bytes.js";
import { coded } from "../errors.js";
import { exposeClasses } from "./expose.js";

const NOTHING = new Uint8Array();

/** What windows-1252 has at 0x80 to 0x9F. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";

/** The length of `bytes` without a last character that is cut short. @param {Uint8Array} bytes */
export function wholeUtf8(bytes) {
  for (let back = 1; back <= 3 && back <= bytes.length; back++) {
    const byte = bytes[bytes.length - back];
    if (byte < 0x80) break;
    if (byte < 0xc0) continue;
    const needed = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
    return needed > back ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

/** Whether decoding lost nothing. @param {Uint8Array} bytes */
export const isUtf8 = (bytes, text = decodeUtf8(bytes)) =>
  !text.includes("\uFFFD") || encodeUtf8(text).toBase64() === bytes.toBase64();

/** @param {RegExp} labels @param {boolean} bigEndian @returns {Codec} */
const utf16 = (labels, bigEndian) => ({
  labels,
  whole(bytes) {
    const even = bytes.length & ~1;
    return (bytes[even - (bigEndian ? 2 : 1)] & 0xfc) === 0xd8 ? even - 2 : even;
  },
  decode(bytes) {
    const units = Buffer.from(bytes.subarray(0, bytes.length & ~1));
    const text = (bigEndian ? units.swap16() : units).toString("utf16le").toWellFormed();
    return bytes.length % 2 ? `${text}\uFFFD` : text;
  },
});

/**
 * @typedef {{ labels: RegExp, whole(bytes: Uint8Array): number, decode(bytes: Uint8Array): string
 *   }} Codec
 * @type {Record<string, Codec>}
 */
const CODECS = {
  "utf-8": { labels: /^(unicode-1-1-)?utf-?8$/, whole: wholeUtf8, decode: decodeUtf8 },
  "utf-16le": utf16(/^(utf-16(le)?|ucs-2)$/, false),
  "utf-16be": utf16(/^utf-16be$/, true),
  "windows-1252": {
    labels: /^(windows-1252|cp1252|latin1|iso-?8859-1|(us-)?ascii)$/,
    whole: (bytes) => bytes.length,
    decode: (bytes) =>
      decodeLatin1(bytes).replace(/[\x80-\x9f]/g, (c) => WINDOWS_1252[c.charCodeAt(0) - 0x80]),
  },
};

class Encoder {
  get encoding() {
    return "utf-8";
  }
  encode(text = "") {
    return encodeUtf8(String(text));
  }
  /** @param {string} text @param {Uint8Array} target */
  encodeInto(text, target) {
    const start = encodeUtf8(text).subarray(0, target.length);
    const fitting = start.subarray(0, wholeUtf8(start));
    target.set(fitting);
    return { read: decodeUtf8(fitting).length, written: fitting.length };
  }
}

class Decoder {
  /** @type {Uint8Array} */
  #held = NOTHING;
  #started = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const wanted = label.trim().toLowerCase();
    const encoding = Object.keys(CODECS).find((name) => CODECS[name].labels.test(wanted));
    if (!encoding) {
      const message = `The "${label}" encoding is not supported`;
      throw coded("ERR_ENCODING_NOT_SUPPORTED", message, RangeError);
    }
    this.encoding = encoding;
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {ArrayBufferView | ArrayBuffer} input */
  decode(input = NOTHING, { stream = false } = {}) {
    const codec = CODECS[this.encoding];
    const all = this.#held.length ? concat([this.#held, view(input)]) : view(input);
    const bytes = stream ? all.subarray(0, codec.whole(all)) : all;
    this.#held = all.slice(bytes.length);
    const text = codec.decode(bytes);
    if (this.fatal && this.encoding === "utf-8" && !isUtf8(bytes, text)) {
      const message = "The encoded data was not valid for encoding utf-8";
      throw coded("ERR_ENCODING_INVALID_ENCODED_DATA", message, TypeError);
    }
    const marked = !this.#started && !this.ignoreBOM && text.startsWith("\uFEFF");
    this.#started = stream && (this.#started || text !== "");
    return marked ? text.slice(1) : text;
  }
}

exposeClasses({ TextEncoder: Encoder, TextDecoder: Decoder });
