// Math.random with a seed that can change: QuickJS's own is frozen into the snapshot.
import { random } from "../wasi.js";
import { patch } from "./expose.js";

/** @type {Uint32Array | undefined} */
let state;

/** The next draw takes a new seed from the host. */
export function reseed() {
  state = undefined;
}

/** Marsaglia's xorshift128. */
function next() {
  state ??= new Uint32Array(random.getRandomBytes(16n).slice().buffer);
  const mixed = state[0] ^ (state[0] << 11);
  const last = state[3];
  state.copyWithin(0, 1);
  state[3] = last ^ (last >>> 19) ^ mixed ^ (mixed >>> 8);
  return state[3];
}

patch(Math, { random: () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53 });
