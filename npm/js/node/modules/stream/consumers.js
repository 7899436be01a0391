// node:stream/consumers

/** @typedef {AsyncIterable<string | Uint8Array<ArrayBuffer>>} Source */

/** @param {Source} source */
const blob = async (source) => new Blob(await Array.fromAsync(source));
/** @param {Source} source */
const arrayBuffer = async (source) => (await blob(source)).arrayBuffer();
/** @param {Source} source */
const text = async (source) => new TextDecoder().decode(await arrayBuffer(source));

export default {
  blob,
  arrayBuffer,
  text,
  /** @param {Source} source */
  buffer: async (source) => Buffer.from(await arrayBuffer(source)),
  /** @param {Source} source */
  json: async (source) => JSON.parse(await text(source)),
};
