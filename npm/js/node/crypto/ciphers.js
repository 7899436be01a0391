// Node's Cipher and Decipher, for AES.
import { StringDecoder } from "node:string_decoder";
import { coded, unsupported } from "../errors.js";
import { bytesOf } from "./data.js";
import { chained, counted, TAG_LENGTH } from "./modes.js";

export const getCiphers = () =>
  [128, 192, 256].flatMap((bits) => ["cbc", "ctr", "gcm"].map((mode) => `aes-${bits}-${mode}`));

class Cipher {
  /** @type {import("./modes.js").Settings} */
  #settings;
  #mode;
  /** It holds back the bytes of a character that the next part ends. @type {StringDecoder=} */
  #decoder;

  /**
   * @param {"encrypt" | "decrypt"} way
   * @param {string} name
   * @param {unknown} key
   * @param {unknown} iv
   */
  constructor(way, name, key, iv, { authTagLength = TAG_LENGTH } = {}) {
    if (!getCiphers().includes(name.toLowerCase())) throw unsupported(`The cipher ${name}`);
    if (authTagLength !== TAG_LENGTH) throw unsupported("AES-GCM without a 16-byte tag");
    const [, bits, mode] = name.toLowerCase().split("-");
    this.#settings = { way, key: bytesOf(key).slice(), iv: bytesOf(iv).slice() };
    if (this.#settings.key.length * 8 !== Number(bits)) {
      throw coded("ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length", RangeError);
    }
    this.#mode = mode === "cbc" ? chained(this.#settings) : counted(this.#settings, mode === "gcm");
  }
  /** @param {Uint8Array} bytes @param {any} encoding @param {"write" | "end"} step */
  #output(bytes, encoding, step) {
    if (!encoding || encoding === "buffer") return Buffer.from(bytes);
    const forUrls = encoding === "base64url";
    this.#decoder ??= new StringDecoder(forUrls ? "base64" : encoding);
    const text = this.#decoder[step](Buffer.from(bytes));
    return forUrls ? Buffer.from(text, "base64").toString(encoding) : text;
  }
  /** @param {unknown} data @param {BufferEncoding} [from] @param {string} [to] */
  update(data, from, to) {
    return this.#output(this.#mode.update(bytesOf(data, from).slice()), to, "write");
  }
  /** @param {string} [encoding] */
  final(encoding) {
    return this.#output(this.#mode.final(), encoding, "end");
  }
  /** @param {unknown} data */
  setAAD(data) {
    this.#settings.associated = bytesOf(data);
    return this;
  }
  /** @param {unknown} tag @param {BufferEncoding} [encoding] */
  setAuthTag(tag, encoding) {
    this.#settings.tag = bytesOf(tag, encoding);
    return this;
  }
  getAuthTag() {
    const { tag } = this.#settings;
    if (!tag) throw coded("ERR_CRYPTO_INVALID_STATE", "Invalid state for operation getAuthTag");
    return Buffer.from(tag);
  }
  setAutoPadding(pads = true) {
    this.#settings.disablePadding = !pads;
    return this;
  }
}

/** @typedef {(name: string, key: unknown, iv: unknown, options?: object) => Cipher} Create */

/** @type {Create} */
export const createCipheriv = (...given) => new Cipher("encrypt", ...given);
/** @type {Create} */
export const createDecipheriv = (...given) => new Cipher("decrypt", ...given);
