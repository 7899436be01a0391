// Random values. Each is drawn from the host, so a snapshot holds nothing that predicts them.
import { view } from "../bytes.js";
import { coded } from "../errors.js";
import { random } from "../wasi.js";

/** @template {ArrayBufferView | ArrayBuffer} T @param {T} target */
export function randomFill(target, offset = 0, size = target.byteLength - offset) {
  view(target).set(random.getRandomBytes(BigInt(size)), offset);
  return target;
}

/** @param {number} size */
export const randomBytes = (size) => randomFill(Buffer.alloc(size));

export function randomUUID() {
  const bytes = random.getRandomBytes(16n);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** @param {number} first @param {number} [second] */
export function randomInt(first, second) {
  const [min, max] = second === undefined ? [0, first] : [first, second];
  const range = max - min;
  if (!Number.isSafeInteger(range) || range < 1 || range >= 2 ** 48) {
    throw coded("ERR_OUT_OF_RANGE", 'The value of "max" is out of range', RangeError);
  }
  // A draw past the last whole multiple of the range would favour small results.
  const limit = 2 ** 48 - (2 ** 48 % range);
  for (;;) {
    const draw = randomBytes(6).readUIntBE(0, 6);
    if (draw < limit) return min + (draw % range);
  }
}
