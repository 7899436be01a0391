// KeyObject, and the functions that make one. Each holds its key as a JWK.
/** @import { JsonWebKey } from "node:crypto" */
import { ed25519 } from "@noble/curves/ed25519.js";
import { unsupported } from "../errors.js";
import { bytesOf } from "./data.js";
import * as der from "./der.js";

/** Where a CryptoKey keeps its KeyObject. */
export const INNER = Symbol("key");

export class KeyObject {
  #jwk;

  /** @param {JsonWebKey} jwk */
  constructor(jwk) {
    this.#jwk = jwk;
  }
  /** @param {{ [INNER]: KeyObject }} cryptoKey */
  static from(cryptoKey) {
    return cryptoKey[INNER];
  }
  get [Symbol.toStringTag]() {
    return "KeyObject";
  }
  get type() {
    return this.#jwk.kty === "oct" ? "secret" : this.#jwk.d ? "private" : "public";
  }
  get symmetricKeySize() {
    return this.type === "secret" ? der.fromField(this.#jwk.k).length : undefined;
  }
  get asymmetricKeyType() {
    return { RSA: "rsa", EC: "ec", OKP: "ed25519" }[String(this.#jwk.kty)];
  }
  get asymmetricKeyDetails() {
    const { kty, n, e, crv } = this.#jwk;
    if (kty === "EC") return { namedCurve: der.CURVES[String(crv)].name };
    if (kty !== "RSA") return {};
    return { modulusLength: der.numberOf(n).toString(2).length, publicExponent: der.numberOf(e) };
  }
  /** @param {{ format?: string, type?: string, cipher?: string }} options @returns {any} */
  export({ format, type = "", cipher } = {}) {
    if (cipher) throw unsupported("Encrypting a key");
    if (format === "jwk") return { ...this.#jwk };
    if (this.type === "secret") return Buffer.from(der.fromField(this.#jwk.k));
    return (format === "der" ? der.writeDer : der.writePem)(this.#jwk, type);
  }
}

/** @param {any} input A key, in any form that Node takes. @returns {JsonWebKey} */
export function jwkOf(input) {
  const { key = input, format, encoding } = input;
  const object = key[INNER] ?? key;
  if (object instanceof KeyObject) return object.export({ format: "jwk" });
  if (format === "der") return der.parseDer(bytesOf(key, encoding));
  if (format !== "jwk") return der.parsePem(Buffer.from(bytesOf(key, encoding)).toString());
  const known = key.kty === "RSA" || key.crv === "Ed25519" || Object.hasOwn(der.CURVES, key.crv);
  if (!known) throw unsupported(`A key of type ${key.crv ?? key.kty}`);
  return only(key, /^(kty|crv|[nedpqxy]|dp|dq|qi)$/);
}

/** @param {JsonWebKey} jwk @param {RegExp} names */
const only = (jwk, names) =>
  Object.fromEntries(Object.entries(jwk).filter(([name]) => names.test(name)));

/** @param {unknown} input */
export const createPublicKey = (input) => new KeyObject(only(jwkOf(input), /^(kty|crv|[nexy])$/));

/** @param {unknown} input */
export function createPrivateKey(input) {
  const key = new KeyObject(jwkOf(input));
  if (key.type !== "private") throw new Error("The key is not a private key");
  return key;
}

/** @param {unknown} key @param {BufferEncoding} [encoding] */
export const createSecretKey = (key, encoding) =>
  new KeyObject({ kty: "oct", k: der.toField(bytesOf(key, encoding)) });

/**
 * RSA is left out: finding its primes would take minutes.
 * @param {string} type
 * @param {any} options
 */
export function generateKeyPair(type, options = {}) {
  const { namedCurve, publicKeyEncoding, privateKeyEncoding } = options;
  const named = Object.keys(der.CURVES).find((crv) =>
    [crv, der.CURVES[crv].name].includes(namedCurve),
  );
  const crv = { ec: named, ed25519: "Ed25519" }[type];
  if (!crv) throw unsupported(`Generating a key pair of type ${namedCurve ?? type}`);
  const secret = (der.CURVES[crv]?.math ?? ed25519).utils.randomSecretKey();
  const privateKey = new KeyObject(der.curveKey(crv, secret));
  const publicKey = createPublicKey(privateKey);
  return {
    publicKey: publicKeyEncoding ? publicKey.export(publicKeyEncoding) : publicKey,
    privateKey: privateKeyEncoding ? privateKey.export(privateKeyEncoding) : privateKey,
  };
}
