// crypto.subtle, on the functions of node:crypto.
import { cbc, gcm } from "@noble/ciphers/aes.js";
import { withPromise } from "../callbacks.js";
import { failingAll, unsupported } from "../errors.js";
import { bytesOf, timingSafeEqual } from "./data.js";
import { fromField } from "./der.js";
import { derivations, digests, hashNamed } from "./digests.js";
import * as keys from "./keys.js";
import { INNER } from "./keys.js";
import { randomBytes } from "./random.js";
import * as signatures from "./signatures.js";

/** @typedef {Record<string, any>} Algorithm */

const SYMMETRIC = /^(HMAC|AES-(GCM|CBC)|PBKDF2|HKDF)$/;
const ASYMMETRIC = /^(RSASSA-PKCS1-v1_5|RSA-PSS|ECDSA|Ed25519)$/;

/** @param {string | Algorithm} given @returns {Algorithm} */
function algorithmOf(given) {
  const algorithm = typeof given === "string" ? { name: given } : given;
  return algorithm.hash ? { ...algorithm, hash: algorithmOf(algorithm.hash) } : algorithm;
}

/** @param {Uint8Array} bytes */
const arrayBuffer = (bytes) => new Uint8Array(bytes).buffer;

export class CryptoKey {
  /** @type {keys.KeyObject} */
  [INNER];

  /**
   * @param {keys.KeyObject} key
   * @param {Algorithm} algorithm
   * @param {boolean} extractable
   * @param {string[]} usages
   */
  constructor(key, algorithm, extractable, usages) {
    const { modulusLength } = key.asymmetricKeyDetails;
    const length = (key.symmetricKeySize ?? 0) * 8;
    this[INNER] = key;
    this.type = key.type;
    /** @type {Algorithm} */
    this.algorithm = {
      ...algorithm,
      ...(modulusLength && { modulusLength }),
      ...(length && { length }),
    };
    this.extractable = extractable;
    this.usages = usages;
  }
  get [Symbol.toStringTag]() {
    return "CryptoKey";
  }
}

/** @param {CryptoKey} key @param {string} usage */
function usable(key, usage) {
  if (key.usages.includes(usage)) return key[INNER];
  throw new DOMException(`Unable to use this key to ${usage}`, "InvalidAccessError");
}

/**
 * @param {string} format
 * @param {any} data
 * @param {string | Algorithm} given
 * @param {boolean} extractable
 * @param {string[]} usages
 */
function importKey(format, data, given, extractable, usages) {
  const algorithm = algorithmOf(given);
  let key;
  if (SYMMETRIC.test(algorithm.name)) {
    key = keys.createSecretKey(format === "jwk" ? fromField(data.k) : data);
  } else if (ASYMMETRIC.test(algorithm.name) && format !== "raw") {
    key = new keys.KeyObject(keys.jwkOf({ key: data, format: format === "jwk" ? format : "der" }));
  } else throw unsupported(`Importing a ${format} key for ${algorithm.name}`);
  return new CryptoKey(key, algorithm, extractable, usages);
}

/** @param {string} format @param {CryptoKey} key */
function exportKey(format, key) {
  if (!key.extractable) throw new DOMException("key is not extractable", "InvalidAccessError");
  if (format === "jwk") return { key_ops: key.usages, ext: true, ...key[INNER].export({ format }) };
  return arrayBuffer(key[INNER].export({ format: "der", type: format }));
}

/** @param {Algorithm} algorithm */
const bitsFor = ({ length, hash }) => length ?? hashNamed(hash.name).blockLen * 8;

/** @param {string | Algorithm} given @param {boolean} extractable @param {string[]} usages */
function generateKey(given, extractable, usages) {
  const algorithm = algorithmOf(given);
  if (SYMMETRIC.test(algorithm.name)) {
    return importKey("raw", randomBytes(bitsFor(algorithm) / 8), algorithm, extractable, usages);
  }
  const type = algorithm.name === "ECDSA" ? "ec" : algorithm.name.toLowerCase();
  const { publicKey, privateKey } = keys.generateKeyPair(type, algorithm);
  /** @param {string} usage */
  const allowed = (usage) => usages.filter((each) => each === usage);
  return {
    publicKey: new CryptoKey(publicKey, algorithm, true, allowed("verify")),
    privateKey: new CryptoKey(privateKey, algorithm, extractable, allowed("sign")),
  };
}

/**
 * node:crypto's digest and key for a signature.
 * @param {string | Algorithm} given
 * @param {CryptoKey} key
 * @param {string} usage
 */
function signing(given, key, usage) {
  const { name, hash = key.algorithm.hash, saltLength } = algorithmOf(given);
  const padding = name === "RSA-PSS" ? signatures.PSS_PADDING : undefined;
  const options = { key: usable(key, usage), padding, saltLength, dsaEncoding: "ieee-p1363" };
  return { digest: hash?.name, options };
}

/** @param {string} digest @param {keys.KeyObject} key @param {unknown} data */
const mac = (digest, key, data) => digests.createHmac(digest, key).update(data).digest();

/** @param {string | Algorithm} given @param {CryptoKey} key @param {unknown} data */
function sign(given, key, data) {
  const { digest, options } = signing(given, key, "sign");
  if (key.type === "secret") return arrayBuffer(mac(digest, options.key, data));
  return arrayBuffer(signatures.sign(digest, data, options));
}

/**
 * @param {string | Algorithm} given
 * @param {CryptoKey} key
 * @param {ArrayBuffer} signature
 * @param {unknown} data
 */
function verify(given, key, signature, data) {
  const { digest, options } = signing(given, key, "verify");
  if (key.type !== "secret") return signatures.verify(digest, data, options, signature);
  const expected = mac(digest, options.key, data);
  return expected.length === signature.byteLength && timingSafeEqual(expected, signature);
}

/**
 * @param {"encrypt" | "decrypt"} usage
 * @returns {(algorithm: Algorithm, key: CryptoKey, data: unknown) => ArrayBuffer}
 */
const ciphering =
  (usage) =>
  ({ name, iv, additionalData, tagLength = 128 }, key, data) => {
    if (!/^AES-(GCM|CBC)$/.test(name) || tagLength !== 128)
      throw unsupported(`This use of ${name}`);
    const secret = bytesOf(usable(key, usage));
    const associated = additionalData && bytesOf(additionalData);
    const cipher =
      name === "AES-GCM" ? gcm(secret, bytesOf(iv), associated) : cbc(secret, bytesOf(iv));
    try {
      return arrayBuffer(cipher[usage](bytesOf(data)));
    } catch {
      throw new DOMException(
        "The operation failed for an operation-specific reason",
        "OperationError",
      );
    }
  };

/** @param {Algorithm} given @param {CryptoKey} key @param {number} bits */
function derive(given, key, bits, usage = "deriveBits") {
  const { name, hash, salt, info, iterations } = algorithmOf(given);
  const secret = usable(key, usage);
  if (name === "HKDF") return derivations.hkdf(hash.name, secret, salt, info, bits / 8);
  if (name !== "PBKDF2") throw unsupported(`Deriving a key with ${name}`);
  return arrayBuffer(derivations.pbkdf2(secret, salt, iterations, bits / 8, hash.name));
}

/** @type {Record<string, Callback>} */
const methods = {
  ...failingAll("crypto.subtle", ["wrapKey", "unwrapKey"]),
  digest: (given, data) => arrayBuffer(hashNamed(algorithmOf(given).name)(bytesOf(data))),
  importKey,
  exportKey,
  generateKey,
  sign,
  verify,
  encrypt: ciphering("encrypt"),
  decrypt: ciphering("decrypt"),
  deriveBits: (given, key, bits) => derive(given, key, bits),
  deriveKey(given, key, wanted, extractable, usages) {
    const bits = derive(given, key, bitsFor(algorithmOf(wanted)), "deriveKey");
    return importKey("raw", bits, wanted, extractable, usages);
  },
};

export const subtle = Object.fromEntries(
  Object.entries(methods).map(([name, method]) => [name, withPromise(method)]),
);
