// Signing and verifying with RSA, ECDSA and Ed25519.
import { Writable } from "node:stream";
import { ed25519 } from "@noble/curves/ed25519.js";
import * as rsa from "micro-rsa-dsa-dh/rsa.js";
import { concat } from "../bytes.js";
import { unsupported } from "../errors.js";
import { bytesOf, encoded } from "./data.js";
import { CURVES, fromField, numberOf, pointOf } from "./der.js";
import { hashName, hashNamed } from "./digests.js";
import { jwkOf } from "./keys.js";

export const PSS_PADDING = 6;
const SALT_AS_LONG_AS_DIGEST = -1;
const ANY_SALT = -2;

/** @param {string} digest @param {bigint} modulus @param {any} options @returns {rsa.Signer} */
function rsaScheme(digest, modulus, { padding, saltLength }) {
  const hash = /** @type {any} */ (hashNamed(digest));
  if (padding === PSS_PADDING) {
    const longest = Math.ceil((modulus.toString(2).length - 1) / 8) - hash.outputLen - 2;
    const chosen = saltLength === SALT_AS_LONG_AS_DIGEST ? hash.outputLen : saltLength;
    return rsa.PSS(hash, rsa.mgf1(hash), chosen >= 0 ? chosen : longest);
  }
  const scheme = Reflect.get(rsa, `PKCS1_${hashName(digest).toUpperCase().replace("-", "_")}`);
  if (!scheme) throw unsupported(`RSA with ${digest}`);
  return scheme;
}

/**
 * @param {string | null | undefined} algorithm
 * @param {any} key The key, or options that hold it.
 * @returns {{ sign(data: Uint8Array): Uint8Array, verify(data: Uint8Array, signature: Uint8Array):
 *   boolean }}
 */
function signer(algorithm, key) {
  const jwk = jwkOf(key);
  const digest = algorithm ?? "sha256";
  if (jwk.kty === "RSA") {
    const n = numberOf(jwk.n);
    const scheme = rsaScheme(digest, n, key);
    return {
      sign: (data) => scheme.sign({ n, d: numberOf(jwk.d) }, data),
      verify: (data, signature) => scheme.verify({ n, e: numberOf(jwk.e) }, data, signature),
    };
  }
  if (jwk.kty === "OKP") {
    return {
      sign: (data) => ed25519.sign(data, fromField(jwk.d)),
      verify: (data, signature) =>
        ed25519.verify(signature, data, fromField(jwk.x), { zip215: false }),
    };
  }
  const { math } = CURVES[String(jwk.crv)];
  const hash = hashNamed(digest);
  const format = key.dsaEncoding === "ieee-p1363" ? "compact" : "der";
  const options = /** @type {const} */ ({ prehash: false, lowS: false, format });
  return {
    sign: (data) => math.sign(hash(data), fromField(jwk.d), options),
    verify: (data, signature) =>
      math.verify(signature, hash(data), Uint8Array.fromHex(pointOf(jwk)), options),
  };
}

/** @param {string | null} algorithm @param {unknown} data @param {unknown} key */
export function sign(algorithm, data, key) {
  if (!jwkOf(key).d) throw new TypeError("Signing needs a private key");
  return Buffer.from(signer(algorithm, key).sign(bytesOf(data)));
}

/**
 * @param {string | null} algorithm
 * @param {unknown} data
 * @param {any} key
 * @param {unknown} signature
 */
export function verify(algorithm, data, key, signature) {
  const schemes = [signer(algorithm, key)];
  // Node finds out the salt's length. In practice it is the longest, or the digest's.
  if (key.padding === PSS_PADDING && (key.saltLength ?? ANY_SALT) === ANY_SALT) {
    schemes.push(signer(algorithm, { ...key, saltLength: SALT_AS_LONG_AS_DIGEST }));
  }
  const [message, claimed] = [bytesOf(data), bytesOf(signature)];
  return schemes.some((scheme) => {
    try {
      return scheme.verify(message, claimed);
    } catch {
      // The libraries throw at a malformed signature, which Node only finds wrong.
      return false;
    }
  });
}

/** Both Sign and Verify. */
export class Signature extends Writable {
  /** @type {Uint8Array[]} */
  #parts = [];
  #algorithm;

  /** @param {string} algorithm */
  constructor(algorithm) {
    super();
    this.#algorithm = algorithm;
  }
  /** @param {unknown} data @param {BufferEncoding} [encoding] */
  update(data, encoding) {
    this.#parts.push(bytesOf(data, encoding).slice());
    return this;
  }
  /** @param {Buffer} chunk @param {string} _ @param {Callback} done */
  _write(chunk, _, done) {
    this.update(chunk);
    done();
  }
  /** @param {unknown} key @param {string} [encoding] */
  sign(key, encoding) {
    return encoded(sign(this.#algorithm, concat(this.#parts), key), encoding);
  }
  /** @param {unknown} key @param {unknown} signature @param {BufferEncoding} [encoding] */
  verify(key, signature, encoding) {
    return verify(this.#algorithm, concat(this.#parts), key, bytesOf(signature, encoding));
  }
}
