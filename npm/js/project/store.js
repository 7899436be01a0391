// The component's store, with JSON for values.
import atomics from "wasi:keyvalue/atomics@0.2.0-draft2";
import keyvalue from "wasi:keyvalue/store@0.2.0-draft2";
import { decodeUtf8, encodeUtf8 } from "../node/bytes.js";
import { toolError } from "./failures.js";
import { toJson } from "./results.js";
import { text } from "./text.js";

/** @param {unknown} value */
const encode = (value) => encodeUtf8(toJson(value));
/** @param {Uint8Array | null} bytes */
const decode = (bytes) => (bytes ? JSON.parse(decodeUtf8(bytes)) : undefined);

/** Or every missing argument would share the key "undefined". @param {unknown} key */
function named(key) {
  if (typeof key !== "string") throw new TypeError(`a key must be text, not ${typeof key}`);
  return text(key);
}

/** One past 64 bits would wrap around on its way to the host. @param {number} by */
function step(by) {
  if (Number.isSafeInteger(by)) return BigInt(by);
  throw new TypeError(`a counter takes a whole number of up to 53 bits, not ${by}`);
}

/** @template T @param {(bucket: Project.Bucket) => T} work */
function inBucket(work) {
  try {
    using bucket = keyvalue.open("default");
    return work(bucket);
  } catch (/** @type {any} */ error) {
    if (!error?.payload?.tag) throw error;
    const { tag, val } = error.payload.tag === "store-error" ? error.payload.val : error.payload;
    if (tag !== "access-denied") throw toolError("StoreFailed", val ?? tag);
    throw toolError("StoreDenied", "the store is not granted, or this call may not change it");
  }
}

/** @param {Project.Cas} cas @param {(old: unknown) => unknown} change */
function swapUntilDone(cas, change) {
  for (;;) {
    // A swap takes the handle, and then this does nothing.
    using attempt = cas;
    const value = change(decode(attempt.current()));
    if (value instanceof Promise) throw new TypeError("the change of `update` must not be async");
    try {
      atomics.swap(attempt, encode(value));
      return value;
    } catch (/** @type {any} */ error) {
      if (error?.payload?.tag !== "cas-failed") throw error;
      cas = error.payload.val;
    }
  }
}

/** @param {Project.Bucket} bucket */
function allKeys(bucket) {
  let { keys, cursor } = bucket.listKeys(null);
  while (cursor !== null) {
    const page = bucket.listKeys(cursor);
    [keys, cursor] = [keys.concat(page.keys), page.cursor];
  }
  return keys.sort();
}

export const store = {
  /** @param {string} key */
  get: (key) => inBucket((bucket) => decode(bucket.get(named(key)))),
  /** @param {string} key @param {unknown} value */
  set: (key, value) => void inBucket((bucket) => bucket.set(named(key), encode(value))),
  /** @param {string} key */
  delete: (key) => void inBucket((bucket) => bucket.delete(named(key))),
  keys: () => inBucket(allKeys),
  /** @param {string} key */
  increment: (key, by = 1) =>
    inBucket((bucket) => Number(atomics.increment(bucket, named(key), step(by)))),
  /** @param {string} key @param {(old: unknown) => unknown} change */
  update: (key, change) =>
    inBucket((bucket) => swapUntilDone(atomics.Cas.new(bucket, named(key)), change)),
};
