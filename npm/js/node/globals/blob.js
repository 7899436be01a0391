// Blob and File, held in memory.
import { concat, encodeUtf8, view } from "../bytes.js";
import { exposeClasses } from "./expose.js";

class MemoryBlob {
  #bytes;
  #type;

  /** @param {Iterable<unknown>} parts */
  constructor(parts = [], { type = "" } = {}) {
    const bytes = Array.from(parts, (part) => {
      if (part instanceof MemoryBlob) return part.#bytes;
      const binary = ArrayBuffer.isView(part) || part instanceof ArrayBuffer;
      return binary ? view(part) : encodeUtf8(String(part));
    });
    this.#bytes = /** @type {Uint8Array} */ (concat(bytes));
    this.#type = /^[ -~]*$/.test(type) ? String(type).toLowerCase() : "";
  }
  get size() {
    return this.#bytes.length;
  }
  get type() {
    return this.#type;
  }
  /** @param {number} [start] @param {number} [end] @param {string} [type] */
  slice(start, end, type) {
    return new MemoryBlob([this.#bytes.subarray(start, end)], { type });
  }
  async bytes() {
    return this.#bytes.slice();
  }
  async arrayBuffer() {
    return this.#bytes.slice().buffer;
  }
  async text() {
    return new TextDecoder().decode(this.#bytes);
  }
  stream() {
    return new ReadableStream({
      type: "bytes",
      start: (output) => {
        if (this.size) output.enqueue(this.#bytes.slice());
        output.close();
      },
    });
  }
}

class MemoryFile extends MemoryBlob {
  /** @param {Iterable<unknown>} parts @param {string} name @param {any} [options] */
  constructor(parts, name, options) {
    super(parts, options);
    this.name = String(name);
    this.lastModified = options?.lastModified ?? Date.now();
  }
}

exposeClasses({ Blob: MemoryBlob, File: MemoryFile });
