// Prints fresh keys, and Node's signature with each, for the cases of crypto.js.
import { generateKeyPairSync, sign } from "node:crypto";
import { TEXT } from "./cases/support.js";

const OPTIONS = { rsa: { modulusLength: 2048 }, ec: { namedCurve: "P-256" }, ed25519: {} };

const keys = {};
for (const [type, options] of Object.entries(OPTIONS)) {
  const { privateKey } = generateKeyPairSync(type, options);
  const signature = sign(type === "ed25519" ? null : "sha256", Buffer.from(TEXT), privateKey);
  const pem = privateKey.export({ format: "pem", type: "pkcs8" });
  keys[type] = { pem, signature: signature.toString("hex") };
}
console.log(JSON.stringify(keys));
