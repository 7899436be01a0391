// AES, from @noble/ciphers. It works on whole messages, so all output comes from `final`.
import { cbc, ctr, gcm } from "@noble/ciphers/aes.js";
import { concat } from "../bytes.js";
import { coded, unsupported } from "../errors.js";
import { bytesOf, encoded } from "./data.js";

const TAG_LENGTH = 16;

export const getCiphers = () =>
  [128, 192, 256].flatMap((bits) => ["cbc", "ctr", "gcm"].map((mode) => `aes-${bits}-${mode}`));

class Cipher {
  /** @type {Uint8Array[]} */
  #input = [];
  /** @type {Uint8Array | undefined} */
  #associated;
  /** @type {Uint8Array} */
  #tag = new Uint8Array();
  #disablePadding = false;
  #encrypts;
  #mode;
  #key;
  #iv;

  /** @param {boolean} encrypts @param {string} name @param {unknown} key @param {unknown} iv */
  constructor(encrypts, name, key, iv) {
    if (!getCiphers().includes(name.toLowerCase())) throw unsupported(`The cipher ${name}`);
    const [, bits, mode] = name.toLowerCase().split("-");
    this.#encrypts = encrypts;
    this.#mode = mode;
    this.#key = bytesOf(key).slice();
    this.#iv = bytesOf(iv).slice();
    if (this.#key.length * 8 !== Number(bits)) {
      throw coded("ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length", RangeError);
    }
  }
  /** @param {unknown} data @param {BufferEncoding} [from] @param {string} [to] */
  update(data, from, to) {
    this.#input.push(bytesOf(data, from).slice());
    return encoded(new Uint8Array(), to);
  }
  /** @param {string} [encoding] */
  final(encoding) {
    const [key, iv, disablePadding] = [this.#key, this.#iv, this.#disablePadding];
    const sealed = this.#mode === "gcm";
    const plain = () => (this.#mode === "cbc" ? cbc(key, iv, { disablePadding }) : ctr(key, iv));
    const cipher = sealed ? gcm(key, iv, this.#associated) : plain();
    if (this.#encrypts) {
      const output = cipher.encrypt(concat(this.#input));
      if (sealed) this.#tag = output.subarray(-TAG_LENGTH);
      return encoded(output.subarray(0, output.length - this.#tag.length), encoding);
    }
    // Without a tag, the end of the message would be taken for one.
    if (sealed && this.#tag.length !== TAG_LENGTH)
      throw unsupported("AES-GCM without a 16-byte tag");
    return encoded(cipher.decrypt(concat([...this.#input, this.#tag])), encoding);
  }
  /** @param {unknown} data */
  setAAD(data) {
    this.#associated = bytesOf(data);
    return this;
  }
  /** @param {unknown} tag @param {BufferEncoding} [encoding] */
  setAuthTag(tag, encoding) {
    this.#tag = bytesOf(tag, encoding);
    return this;
  }
  getAuthTag() {
    return Buffer.from(this.#tag);
  }
  setAutoPadding(pads = true) {
    this.#disablePadding = !pads;
    return this;
  }
}

/** @type {(name: string, key: unknown, iv: unknown) => Cipher} */
export const createCipheriv = (name, key, iv) => new Cipher(true, name, key, iv);
/** @type {(name: string, key: unknown, iv: unknown) => Cipher} */
export const createDecipheriv = (name, key, iv) => new Cipher(false, name, key, iv);
