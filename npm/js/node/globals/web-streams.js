// The web's streams, from web-streams-polyfill.
import * as streams from "web-streams-polyfill";
import { expose, exposeClasses } from "./expose.js";

/** A pair of streams around a transformer. */
class Transforming {
  /** @param {streams.Transformer} transformer */
  constructor(transformer) {
    const { readable, writable } = new streams.TransformStream(transformer);
    this.readable = readable;
    this.writable = writable;
  }
}

class EncoderStream extends Transforming {
  encoding = "utf-8";
  constructor() {
    const encoder = new TextEncoder();
    let held = "";
    super({
      transform(chunk, output) {
        const text = held + chunk;
        // Half of a surrogate pair waits for the other.
        held = /[\uD800-\uDBFF]/.test(text.slice(-1)) ? text.slice(-1) : "";
        if (text !== held) output.enqueue(encoder.encode(held ? text.slice(0, -1) : text));
      },
      flush(output) {
        if (held) output.enqueue(encoder.encode(held));
      },
    });
  }
}

class DecoderStream extends Transforming {
  /** @param {ConstructorParameters<typeof TextDecoder>} settings */
  constructor(...settings) {
    const decoder = new TextDecoder(...settings);
    /** @param {streams.TransformStreamDefaultController<string>} output @param {string} text */
    const pass = (output, text) => void (text && output.enqueue(text));
    super({
      transform: (chunk, output) => pass(output, decoder.decode(chunk, { stream: true })),
      flush: (output) => pass(output, decoder.decode()),
    });
    this.encoding = decoder.encoding;
  }
}

/** Settles when the polyfill changes a stream's `_state` for the last time. @param {any} stream */
const closing = (stream) =>
  new Promise((resolve, reject) => {
    let state = "";
    /** @param {string} next */
    const set = (next) => {
      state = next;
      if (state === "closed") resolve(undefined);
      if (state === "errored") queueMicrotask(() => reject(stream._storedError));
    };
    set(stream._state);
    Object.defineProperty(stream, "_state", { get: () => state, set });
  });

/** How Node's stream functions ask a web stream for its state. @type {Record<string, Callback>} */
const MARKS = {
  "nodejs.stream.disturbed": (stream) => stream._disturbed,
  "nodejs.stream.errored": (stream) => stream._state === "errored",
  "nodejs.stream.readable": (stream) => stream._state === "readable",
  "nodejs.stream.writable": (stream) => stream._state === "writable",
  "nodejs.webstream.isClosedPromise": (stream) => ({
    promise: (stream._closing ??= closing(stream)),
  }),
};
for (const { prototype } of [streams.ReadableStream, streams.WritableStream]) {
  for (const [name, read] of Object.entries(MARKS)) {
    Object.defineProperty(prototype, Symbol.for(name), {
      get() {
        return read(this);
      },
    });
  }
}

const textStreams = { TextEncoderStream: EncoderStream, TextDecoderStream: DecoderStream };
export const webStreams = { ...streams, ...textStreams };

expose(streams);
exposeClasses(textStreams);
