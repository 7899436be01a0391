// Hashes, HMAC and key derivation, from @noble/hashes.
import { Transform } from "node:stream";
import { hkdf } from "@noble/hashes/hkdf.js";
import { hmac } from "@noble/hashes/hmac.js";
import { md5, ripemd160, sha1 } from "@noble/hashes/legacy.js";
import { pbkdf2 } from "@noble/hashes/pbkdf2.js";
import { scrypt } from "@noble/hashes/scrypt.js";
import { sha224, sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import { sha3_256, sha3_384, sha3_512 } from "@noble/hashes/sha3.js";
import { coded, unsupported } from "../errors.js";
import { bytesOf, encoded } from "./data.js";

/** @type {Record<string, import("@noble/hashes/utils.js").CHash>} */
const HASHES = {
  ...{ md5, ripemd160, sha1, sha224, sha256, sha384, sha512 },
  ...{ "sha3-256": sha3_256, "sha3-384": sha3_384, "sha3-512": sha3_512 },
};

/** Node takes "SHA-256" and "RSA-SHA256" for "sha256". @param {string} name */
export const hashName = (name) => name.toLowerCase().replace(/^rsa-/, "").replace(/^sha-/, "sha");

/** @param {string} name */
export function hashNamed(name) {
  if (!Object.hasOwn(HASHES, hashName(name))) throw unsupported(`The digest ${name}`);
  return HASHES[hashName(name)];
}

class Hash extends Transform {
  #state;
  #finished = false;

  /** @param {{ update(bytes: Uint8Array): unknown, digest(): Uint8Array, clone(): any }} state */
  constructor(state) {
    super();
    this.#state = state;
  }
  #open() {
    if (this.#finished) throw coded("ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#state;
  }
  /** @param {unknown} data @param {BufferEncoding} [encoding] */
  update(data, encoding) {
    this.#open().update(bytesOf(data, encoding));
    return this;
  }
  /** @param {string} [encoding] */
  digest(encoding) {
    const digest = this.#open().digest();
    this.#finished = true;
    return encoded(digest, encoding);
  }
  copy() {
    return new Hash(this.#open().clone());
  }
  /** @param {Buffer} chunk @param {string} _ @param {Callback} done */
  _transform(chunk, _, done) {
    this.update(chunk);
    done();
  }
  /** @param {Callback} done */
  _flush(done) {
    done(null, this.digest());
  }
}

export const digests = {
  Hash,
  Hmac: Hash,
  getHashes: () => Object.keys(HASHES),
  /** @param {string} name */
  createHash: (name) => new Hash(hashNamed(name).create()),
  /** @param {string} name @param {unknown} key */
  createHmac: (name, key) => new Hash(hmac.create(hashNamed(name), bytesOf(key))),
  /** @param {string} name @param {unknown} data */
  hash: (name, data, encoding = "hex") => encoded(hashNamed(name)(bytesOf(data)), encoding),
};

export const derivations = {
  /**
   * @type {(password: unknown, salt: unknown, rounds: number, length: number, hash: string) =>
   *   Uint8Array}
   */
  pbkdf2: (password, salt, c, dkLen, hash) =>
    Buffer.from(pbkdf2(hashNamed(hash), bytesOf(password), bytesOf(salt), { c, dkLen })),
  /** @type {(password: unknown, salt: unknown, length: number, options?: any) => Uint8Array} */
  scrypt(password, salt, dkLen, options = {}) {
    const { cost = 16384, blockSize = 8, parallelization = 1 } = options;
    const { N = cost, r = blockSize, p = parallelization } = options;
    return Buffer.from(scrypt(bytesOf(password), bytesOf(salt), { N, r, p, dkLen }));
  },
  /**
   * @type {(hash: string, key: unknown, salt: unknown, info: unknown, length: number) =>
   *   ArrayBuffer}
   */
  hkdf: (hash, key, salt, info, length) =>
    hkdf(hashNamed(hash), bytesOf(key), bytesOf(salt), bytesOf(info), length).slice().buffer,
};
