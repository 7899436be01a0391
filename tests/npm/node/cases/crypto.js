// `keys` are made afresh by Node for each test run, with Node's own signatures of TEXT.
import crypto from "node:crypto";
import { promisify } from "node:util";
import { failure, TEXT } from "./support.js";

const { subtle } = globalThis.crypto;
const DATA = Buffer.from(TEXT);
const hex = (bytes) => Buffer.from(bytes).toString("hex");

export const digests = async () => [
  ["md5", "sha1", "SHA256", "sha-512", "sha3-256"].map((name) => crypto.hash(name, TEXT)),
  crypto.createHash("sha384").update("a").copy().update("62", "hex").digest("base64url"),
  crypto.createHmac("sha256", crypto.createSecretKey(DATA)).update(DATA).digest(),
  hex(await subtle.digest("SHA-256", DATA)),
  await promisify(crypto.pbkdf2)("a", "b", 3, 8, "sha1"),
  crypto.scryptSync("a", "b", 8, { N: 16 }),
  hex(crypto.hkdfSync("sha256", "a", "b", "c", 8)),
  [
    crypto.timingSafeEqual(DATA, DATA),
    await failure(() => crypto.timingSafeEqual(DATA, Buffer.of())),
  ],
];

export const randomValues = () => [
  /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
  new Set(Array.from({ length: 20 }, () => crypto.randomBytes(9).toString("hex"))).size,
  [...new Set(Array.from({ length: 200 }, () => crypto.randomInt(3, 6)))].sort(),
  [...new Set(Array.from({ length: 400 }, () => Math.floor(Math.random() * 4)))].sort(),
  globalThis.crypto.getRandomValues(new Uint32Array(8)).some(Boolean),
];

export async function ciphers() {
  const [key, iv] = [Buffer.alloc(32, 1), Buffer.alloc(16, 2)];
  const results = [];
  for (const mode of ["cbc", "ctr", "gcm"]) {
    const cipher = crypto.createCipheriv(`aes-256-${mode}`, key, iv);
    const sealed = cipher.update(TEXT, "utf8", "base64") + cipher.final("base64");
    const open = (tag) => {
      const decipher = crypto.createDecipheriv(`aes-256-${mode}`, key, iv);
      if (mode === "gcm") decipher.setAuthTag(tag ?? cipher.getAuthTag());
      return decipher.update(sealed, "base64", "utf8") + decipher.final("utf8");
    };
    results.push(sealed, open(), await failure(() => open(iv), ["name"]));
  }
  const web = await subtle.importKey("raw", key, "AES-GCM", false, ["encrypt"]);
  const refused = await failure(() => subtle.decrypt({ name: "AES-GCM", iv }, web, DATA));
  return [results, hex(await subtle.encrypt({ name: "AES-GCM", iv }, web, DATA)), refused.name];
}

export const ciphersInParts = () =>
  ["cbc", "ctr", "gcm"].flatMap((mode) =>
    [true, false].flatMap((pads) =>
      ["hex", "base64", "base64url"].map((encoding) => {
        const given = [`aes-128-${mode}`, Buffer.alloc(16, 1), Buffer.alloc(16, 2)];
        const plain = Buffer.from("é😀ab".repeat(10));
        const cuts = [0, 0, 1, 3, 16, 17, 48, 80].map((to, at, all) => [all[at - 1], to]);
        const cipher = crypto.createCipheriv(...given).setAutoPadding(pads);
        const sealed = cuts.map((cut) => cipher.update(plain.subarray(...cut), null, encoding));
        sealed.push(cipher.final(encoding));
        const decipher = crypto.createDecipheriv(...given).setAutoPadding(pads);
        if (mode === "gcm") decipher.setAuthTag(cipher.getAuthTag());
        const opened = sealed.map((part) => decipher.update(part, encoding, "utf8"));
        return [sealed, opened, decipher.final("utf8")];
      }),
    ),
  );

export const anySalt = ({ keys }) =>
  [32, undefined].map((saltLength) => {
    const key = { key: keys.rsa.pem, padding: crypto.constants.RSA_PKCS1_PSS_PADDING };
    const signature = crypto.sign("sha256", DATA, { ...key, saltLength });
    return [DATA, Buffer.from("other")].map((data) => crypto.verify("sha256", data, key, signature));
  });

export const keyFormats = ({ keys }) =>
  Object.entries(keys).map(([type, { pem }]) => {
    const key = crypto.createPrivateKey(pem);
    const older = key.export({
      format: "pem",
      type: { rsa: "pkcs1", ec: "sec1" }[type] ?? "pkcs8",
    });
    const jwk = crypto.createPrivateKey(older).export({ format: "jwk" });
    const again = crypto.createPrivateKey({ key: jwk, format: "jwk" });
    const spki = crypto.createPublicKey(again).export({ format: "pem", type: "spki" });
    const pkcs8 = again.export({ format: "pem", type: "pkcs8" });
    return [key.asymmetricKeyType, older, jwk, pkcs8, spki, crypto.createPublicKey(spki).type];
  });

export const signatures = ({ keys }) =>
  Object.entries(keys).map(([type, { pem, signature }]) => {
    const digest = type === "ed25519" ? null : "sha256";
    const key = crypto.createPublicKey(pem);
    const own = crypto.sign(digest, DATA, pem);
    return [
      // Node's ECDSA signatures are random.
      type === "ec" || own,
      crypto.verify(digest, DATA, key, own),
      crypto.verify(digest, DATA, key, Buffer.from(signature, "hex")),
      crypto.verify(digest, Buffer.from("other"), key, own),
      crypto.verify(digest, DATA, key, own.subarray(1)),
    ];
  });

/** As libraries for JSON Web Tokens do it. */
export async function tokens({ keys }) {
  const der = (type) =>
    crypto.createPrivateKey(keys[type].pem).export({ format: "der", type: "pkcs8" });
  const sign = async (format, key, algorithm) =>
    subtle.sign(algorithm, await subtle.importKey(format, key, algorithm, false, ["sign"]), DATA);
  const hash = "SHA-256";
  const ecdsa = await sign("pkcs8", der("ec"), { name: "ECDSA", namedCurve: "P-256", hash });
  const pss = await sign("pkcs8", der("rsa"), { name: "RSA-PSS", saltLength: 32, hash });
  const verify = (options, signature) =>
    crypto.createVerify("sha256").update(TEXT).verify(options, Buffer.from(signature));
  const pair = await subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  return [
    crypto.createSign("RSA-SHA256").update(TEXT).sign(keys.rsa.pem, "base64url"),
    hex(await sign("pkcs8", der("rsa"), { name: "RSASSA-PKCS1-v1_5", hash })),
    hex(await sign("raw", DATA, { name: "HMAC", hash })),
    verify({ key: keys.ec.pem, dsaEncoding: "ieee-p1363" }, ecdsa),
    verify(
      { key: keys.rsa.pem, padding: crypto.constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 },
      pss,
    ),
    await subtle.verify(
      "Ed25519",
      pair.publicKey,
      await subtle.sign("Ed25519", pair.privateKey, DATA),
      DATA,
    ),
  ];
}
