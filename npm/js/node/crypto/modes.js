// AES a part at a time. @noble/ciphers takes whole messages, but programs rely on what `update`
// returns, and many drop the empty result of `final`.
import { cbc, ctr, gcm } from "@noble/ciphers/aes.js";
import { concat } from "../bytes.js";
import { unsupported } from "../errors.js";

/**
 * @typedef {object} Settings
 * @property {"encrypt" | "decrypt"} way
 * @property {Uint8Array} key
 * @property {Uint8Array} iv
 * @property {boolean} [disablePadding]
 * @property {Uint8Array} [associated]
 * @property {Uint8Array} [tag] Encrypting sets it.
 *
 * @typedef {{update(part: Uint8Array): Uint8Array, final(): Uint8Array}} Mode
 */

export const TAG_LENGTH = 16;
const BLOCK = 16;

/** CBC. @param {Settings} settings @returns {Mode} */
export function chained(settings) {
  const { way, key } = settings;
  /** @type {Uint8Array[]} */
  let [iv, rest] = [settings.iv, new Uint8Array()];
  return {
    update(part) {
      const input = concat([rest, part]);
      // The last block may be the one with the padding.
      const ready = input.length - Number(way === "decrypt" && !settings.disablePadding);
      const blocks = input.subarray(0, ready - (ready % BLOCK));
      rest = input.slice(blocks.length);
      if (!blocks.length) return blocks;
      const output = cbc(key, iv, { disablePadding: true })[way](blocks);
      iv = (way === "encrypt" ? output : blocks).slice(-BLOCK);
      return output;
    },
    final: () => cbc(key, iv, { disablePadding: settings.disablePadding ?? false })[way](rest),
  };
}

/**
 * CTR, or GCM, which adds a tag to it. Both mask the data with what zeros encrypt to.
 * @param {Settings} settings
 * @param {boolean} tagged
 * @returns {Mode}
 */
export function counted(settings, tagged) {
  const { way, key, iv } = settings;
  const cipher = () => (tagged ? gcm(key, iv, settings.associated) : ctr(key, iv));
  /** @type {Uint8Array[]} */
  const parts = [];
  let [mask, masked, used] = [new Uint8Array(), 0, 0];
  return {
    update(part) {
      const start = used;
      used += part.length;
      if (used > masked) {
        masked = Math.max(used, 2 * masked);
        mask = cipher().encrypt(new Uint8Array(masked));
      }
      if (tagged) parts.push(part);
      return part.map((byte, at) => byte ^ mask[start + at]);
    },
    final() {
      if (tagged && way === "encrypt") {
        settings.tag = cipher().encrypt(concat(parts)).slice(-TAG_LENGTH);
      } else if (tagged) {
        // Without a tag, the end of the message would be taken for one.
        if (settings.tag?.length !== TAG_LENGTH) throw unsupported("AES-GCM without a 16-byte tag");
        cipher().decrypt(concat([...parts, settings.tag]));
      }
      return new Uint8Array();
    },
  };
}
