// node:crypto
import * as constants from "unenv/dist/runtime/node/internal/crypto/constants.mjs";
import { PROMISIFIED, withCallback, withPromise } from "../callbacks.js";
import * as ciphers from "../crypto/ciphers.js";
import { timingSafeEqual } from "../crypto/data.js";
import { derivations, digests } from "../crypto/digests.js";
import * as keys from "../crypto/keys.js";
import { randomBytes, randomFill, randomInt, randomUUID } from "../crypto/random.js";
import { sign, Signature, verify } from "../crypto/signatures.js";
import { CryptoKey, subtle } from "../crypto/subtle.js";
import { failingAll } from "../errors.js";

const MISSING = `X509Certificate createDiffieHellman createECDH diffieHellman generateKey
  generateKeySync generatePrime getCurves privateDecrypt privateEncrypt publicDecrypt
  publicEncrypt`.split(/\s+/);

class Crypto {
  subtle = subtle;
  CryptoKey = CryptoKey;
  randomUUID = randomUUID;
  /** @param {ArrayBufferView} target */
  getRandomValues(target) {
    return randomFill(target);
  }
}
const webcrypto = new Crypto();

/** @param {Callback} work */
const withOptionalCallback =
  (work) =>
  (/** @type {unknown[]} */ ...args) =>
    (typeof args.at(-1) === "function" ? withCallback(work) : work)(...args);

/** @param {string} algorithm */
const createSignature = (algorithm) => new Signature(algorithm);

/** @type {Record<string, any>} */
const crypto = {
  ...failingAll("crypto", MISSING),
  ...ciphers,
  ...digests,
  constants: { ...constants },
  webcrypto,
  subtle,
  getRandomValues: webcrypto.getRandomValues,
  getFips: () => 0,
  timingSafeEqual,
  randomUUID,
  randomBytes: withOptionalCallback(randomBytes),
  pseudoRandomBytes: withOptionalCallback(randomBytes),
  randomInt: withOptionalCallback(randomInt),
  KeyObject: keys.KeyObject,
  createPublicKey: keys.createPublicKey,
  createPrivateKey: keys.createPrivateKey,
  createSecretKey: keys.createSecretKey,
  generateKeyPairSync: keys.generateKeyPair,
  generateKeyPair: Object.assign(
    withCallback(keys.generateKeyPair, (pair) => [pair.publicKey, pair.privateKey]),
    { [PROMISIFIED]: withPromise(keys.generateKeyPair) },
  ),
  sign: withOptionalCallback(sign),
  verify: withOptionalCallback(verify),
  Sign: Signature,
  Verify: Signature,
  createSign: createSignature,
  createVerify: createSignature,
};

for (const [name, work] of Object.entries({ ...derivations, randomFill })) {
  crypto[`${name}Sync`] = work;
  crypto[name] = withCallback(work);
}

export default crypto;
