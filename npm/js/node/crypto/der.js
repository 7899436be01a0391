// Keys in DER and PEM, to and from JWK: PKCS #1, PKCS #8, SEC 1 and SPKI, none encrypted.
/** @import { JsonWebKey } from "node:crypto" */
import { DER } from "@noble/curves/abstract/der.js";
import { ed25519 } from "@noble/curves/ed25519.js";
import { p256, p384, p521 } from "@noble/curves/nist.js";
import { unsupported } from "../errors.js";

const [INTEGER, BITS, OCTETS, OID, SEQUENCE, FIRST, SECOND] = [2, 3, 4, 6, 0x30, 0xa0, 0xa1];
const [RSA, EC, ED25519] = ["2a864886f70d010101", "2a8648ce3d0201", "2b6570"];
const RSA_PARTS = /** @type {const} */ (["n", "e", "d", "p", "q", "dp", "dq", "qi"]);

/** @type {Record<string, { oid: string, name: string, math: typeof p256 }>} */
export const CURVES = {
  "P-256": { oid: "2a8648ce3d030107", name: "prime256v1", math: p256 },
  "P-384": { oid: "2b81040022", name: "secp384r1", math: p384 },
  "P-521": { oid: "2b81040023", name: "secp521r1", math: p521 },
};

/** @param {Uint8Array} bytes */
export const toField = (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true });
/** @param {string} [field] */
export const fromField = (field = "") => Uint8Array.fromBase64(field, { alphabet: "base64url" });
/** @param {string} [field] */
export const numberOf = (field) => BigInt(`0x${fromField(field).toHex()}`);
/** An uncompressed point, in hex. @param {JsonWebKey} key */
export const pointOf = ({ x, y }) => `04${fromField(x).toHex()}${fromField(y).toHex()}`;

/** The values that follow each other in `bytes`. @param {Uint8Array} bytes */
function items(bytes) {
  const all = [];
  while (bytes.length) {
    const { v: body, l: rest } = DER._tlv.decode(bytes[0], bytes);
    all.push({ tag: bytes[0], body });
    bytes = rest;
  }
  return all;
}

/** @param {Uint8Array} der */
const sequence = (der) => items(DER._tlv.decode(SEQUENCE, der).v);

/** @param {string} crv @param {Uint8Array} point @returns {JsonWebKey} */
function publicEc(crv, point) {
  const whole = CURVES[crv].math.Point.fromBytes(point).toBytes(false).subarray(1);
  const half = whole.length / 2;
  return { kty: "EC", x: toField(whole.subarray(0, half)), y: toField(whole.subarray(half)), crv };
}

/** The key that a secret on a curve makes. @param {string} crv @param {Uint8Array} secret */
export function curveKey(crv, secret) {
  const d = toField(secret);
  if (crv === "Ed25519") return { crv, d, x: toField(ed25519.getPublicKey(secret)), kty: "OKP" };
  return { ...publicEc(crv, CURVES[crv].math.getPublicKey(secret)), d };
}

/** @param {Uint8Array} oid */
function curveWith(oid) {
  const crv = Object.keys(CURVES).find((name) => CURVES[name].oid === oid.toHex());
  if (!crv) throw unsupported("A key on this elliptic curve");
  return crv;
}

/** Tells the four layouts apart by their fields. @param {Uint8Array} der @returns {JsonWebKey} */
export function parseDer(der) {
  const fields = sequence(der);
  if (fields.every(({ tag }) => tag === INTEGER)) {
    const numbers = fields.length > 2 ? fields.slice(1, 9) : fields;
    const parts = numbers.map(({ body }, at) => [
      RSA_PARTS[at],
      toField(body.subarray(body[0] ? 0 : 1)),
    ]);
    return { kty: "RSA", ...Object.fromEntries(parts) };
  }
  if (fields[0].tag === INTEGER && fields[1].tag === OCTETS) {
    return curveKey(curveWith(items(fields[2].body)[0].body), fields[1].body);
  }
  const secret = fields[0].tag === INTEGER;
  const [algorithm, content] = fields.slice(secret ? 1 : 0);
  const [oid, parameter] = items(algorithm.body);
  const key = secret ? content.body : content.body.subarray(1);
  switch (oid.body.toHex()) {
    case RSA:
      return parseDer(key);
    case EC: {
      const crv = curveWith(parameter.body);
      return secret ? curveKey(crv, sequence(key)[1].body) : publicEc(crv, key);
    }
    case ED25519:
      if (secret) return curveKey("Ed25519", items(key)[0].body);
      return { crv: "Ed25519", x: toField(key), kty: "OKP" };
    default:
      throw unsupported("A key that is encrypted, or is not RSA, EC or Ed25519,");
  }
}

/** @param {string} pem */
export function parsePem(pem) {
  if (/ENCRYPTED|BEGIN CERTIFICATE/.test(pem))
    throw unsupported("An encrypted key or a certificate");
  const [, body] = /-----BEGIN [A-Z ]*KEY-----([^-]+)-----END/.exec(pem) ?? [];
  if (!body) throw new Error("The key is not in PEM format");
  return parseDer(Uint8Array.fromBase64(body));
}

/** @param {number} tag @param {string[]} parts In hex. */
const wrap = (tag, ...parts) => DER._tlv.encode(tag, parts.join(""));
/** @param {bigint} number */
const integer = (number) => wrap(INTEGER, DER._int.encode(number));

/** @param {JsonWebKey} key @param {string} layout @returns {string} In hex. */
function layOut(key, layout) {
  const curve = key.kty === "EC" ? wrap(OID, CURVES[String(key.crv)].oid) : "";
  const algorithm = { RSA: wrap(OID, RSA) + "0500", EC: wrap(OID, EC) + curve }[String(key.kty)];
  const identifier = wrap(SEQUENCE, algorithm ?? wrap(OID, ED25519));
  const secret = wrap(OCTETS, fromField(key.d).toHex());
  const rsa = () => {
    const numbers = RSA_PARTS.filter((part) => key[part]).map((part) =>
      integer(numberOf(key[part])),
    );
    return wrap(SEQUENCE, key.d ? integer(0n) : "", ...numbers);
  };
  /** @param {string} named */
  const ec = (named) =>
    wrap(SEQUENCE, integer(1n), secret, named, wrap(SECOND, wrap(BITS, "00", pointOf(key))));

  if (layout === "pkcs1" && key.kty === "RSA") return rsa();
  if (layout === "sec1" && curve && key.d) return ec(wrap(FIRST, curve));
  if (layout === "pkcs8" && key.d) {
    const inner = key.kty === "RSA" ? rsa() : curve ? ec("") : secret;
    return wrap(SEQUENCE, integer(0n), identifier, wrap(OCTETS, inner));
  }
  if (layout !== "spki" || key.d) throw new TypeError(`This key cannot be written as ${layout}`);
  const inner = key.kty === "RSA" ? rsa() : curve ? pointOf(key) : fromField(key.x).toHex();
  return wrap(SEQUENCE, identifier, wrap(BITS, "00", inner));
}

/** @param {JsonWebKey} key @param {string} layout */
export const writeDer = (key, layout) => Buffer.from(layOut(key, layout), "hex");

/** @param {JsonWebKey} key @param {string} layout */
export function writePem(key, layout) {
  const label = `${{ pkcs1: "RSA ", sec1: "EC " }[layout] ?? ""}${key.d ? "PRIVATE" : "PUBLIC"} KEY`;
  const body = writeDer(key, layout)
    .toString("base64")
    .replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN ${label}-----\n${body}-----END ${label}-----\n`;
}
