// node:zlib, on pako's port of zlib. Brotli and Zstandard are missing.
import { Transform } from "node:stream";
import * as pako from "pako";
import base from "unenv/node/zlib";
import { view } from "../bytes.js";
import { withCallback } from "../callbacks.js";
import { coded, failingAll } from "../errors.js";

/** @typedef {import("node:zlib").ZlibOptions} Options */
/** @typedef {{ inflates: boolean, windowBits(bits: number): number }} Format */

const { constants, codes } = /** @type {any} */ (base);
const CHUNK = 64 * 1024;
const GZIP_MAGIC = 0x1f;

/** zlib learns the framing from the window's size. @type {Record<string, Format>} */
const FORMATS = {
  Deflate: { inflates: false, windowBits: (bits) => bits },
  DeflateRaw: { inflates: false, windowBits: (bits) => -bits },
  Gzip: { inflates: false, windowBits: (bits) => bits + 16 },
  Inflate: { inflates: true, windowBits: (bits) => bits },
  InflateRaw: { inflates: true, windowBits: (bits) => -bits },
  Gunzip: { inflates: true, windowBits: (bits) => bits + 16 },
  Unzip: { inflates: true, windowBits: (bits) => bits + 32 },
};

/** @param {Format} format @param {Options} options */
function coder({ inflates, windowBits }, options) {
  const { level = -1, memLevel = 8, strategy = 0, maxOutputLength = Infinity } = options;
  const bits = windowBits(options.windowBits || 15);
  const stream = new pako.ZStream();
  if (inflates) pako.zlibInflateInit2(stream, bits);
  else pako.zlibDeflateInit2(stream, level, 8, bits, memLevel, /** @type {any} */ (strategy));
  const step = inflates ? pako.zlibInflate : pako.zlibDeflate;
  let ended = false;

  /** @param {Uint8Array} input @param {any} flush */
  return (input, flush) => {
    const parts = [];
    Object.assign(stream, { input, next_in: 0, avail_in: input.length });
    for (;;) {
      if (ended) {
        // One gzip file may follow another.
        if (!inflates || bits < 16 || input[stream.next_in] !== GZIP_MAGIC) break;
        pako.zlibInflateReset(stream);
      }
      Object.assign(stream, { output: new Uint8Array(CHUNK), next_out: 0, avail_out: CHUNK });
      const status = step(stream, flush);
      parts.push(stream.output.subarray(0, stream.next_out));
      ended = status === pako.Z_STREAM_END;
      if (stream.total_out > maxOutputLength) {
        const message = `Cannot create a Buffer larger than ${maxOutputLength} bytes`;
        throw coded("ERR_BUFFER_TOO_LARGE", message, RangeError);
      }
      const going = status === pako.Z_OK || status === pako.Z_BUF_ERROR;
      if (ended || (going && stream.avail_out === 0)) continue;
      if (going && flush !== pako.Z_FINISH) break;
      const errno = going ? pako.Z_BUF_ERROR : status;
      throw Object.assign(coded(codes[errno], stream.msg || "unexpected end of file"), { errno });
    }
    return Buffer.concat(parts);
  };
}

class Zlib extends Transform {
  bytesWritten = 0;
  #code;
  #options;

  /** @param {Format} format @param {Options} options */
  constructor(format, options = {}) {
    super();
    this.#code = coder(format, options);
    this.#options = options;
  }
  /** @param {Uint8Array} input @param {number} flush @param {Callback} done */
  #pass(input, flush, done) {
    let output;
    try {
      output = this.#code(input, flush);
    } catch (error) {
      return done(error);
    }
    if (output.length) this.push(output);
    done();
  }
  /** @param {Buffer} chunk @param {string} _ @param {Callback} done */
  _transform(chunk, _, done) {
    this.bytesWritten += chunk.length;
    // An empty chunk is how `flush` waits its turn.
    const flush = chunk.length ? (this.#options.flush ?? pako.Z_NO_FLUSH) : pako.Z_FULL_FLUSH;
    this.#pass(chunk, flush, done);
  }
  /** @param {Callback} done */
  _flush(done) {
    this.#pass(new Uint8Array(), this.#options.finishFlush ?? pako.Z_FINISH, done);
  }
  /** @param {unknown[]} args */
  flush(...args) {
    this.write(Buffer.alloc(0), /** @type {any} */ (args.find((arg) => typeof arg === "function")));
  }
  close() {
    this.destroy();
  }
}

const BROTLI = ["brotliCompress", "brotliDecompress"].flatMap((name) => [name, `${name}Sync`]);

/** @type {Record<string, unknown>} */
const zlib = {
  ...constants,
  ...failingAll("zlib", [...BROTLI, "createBrotliCompress", "createBrotliDecompress", "crc32"]),
  constants,
  codes,
};

for (const [name, format] of Object.entries(FORMATS)) {
  const verb = name[0].toLowerCase() + name.slice(1);
  const Kind = class extends Zlib {
    /** @param {Options} [options] */
    constructor(options) {
      super(format, options);
    }
  };
  /** @param {string | ArrayBufferView} data @param {Options} options */
  const whole = (data, options = {}) => {
    const input = typeof data === "string" ? Buffer.from(data) : view(data);
    return coder(format, options)(input, options.finishFlush ?? pako.Z_FINISH);
  };
  zlib[name] = Kind;
  zlib[`create${name}`] = (/** @type {Options} */ options) => new Kind(options);
  zlib[`${verb}Sync`] = whole;
  zlib[verb] = withCallback(whole);
}

export default zlib;
