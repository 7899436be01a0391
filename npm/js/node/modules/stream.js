// node:stream: readable-stream, with the bridges to web streams that it leaves out.
import Stream from "readable-stream/lib/stream.js";
import { view } from "../bytes.js";
import { failing } from "../errors.js";

const { Readable, Writable, Duplex } = Stream;

Object.assign(Readable, {
  isDisturbed: Stream.isDisturbed,
  /** @param {ReadableStream} source @param {object} [options] */
  fromWeb: (source, options) => Readable.from(source, { objectMode: false, ...options }),
  /** @param {import("node:stream").Readable} source */
  toWeb(source) {
    const chunks = source[Symbol.asyncIterator]();
    return new ReadableStream({
      async pull(output) {
        const { done, value } = await chunks.next();
        if (done) output.close();
        else output.enqueue(Buffer.isBuffer(value) ? view(value) : value);
      },
      cancel: () => void source.destroy(),
    });
  },
});

Object.assign(Writable, {
  /** @param {WritableStream} sink @param {object} [options] */
  fromWeb(sink, options) {
    const writer = sink.getWriter();
    /** @type {import("node:stream").WritableOptions} */
    const methods = {
      write: (chunk, _, done) => void writer.write(chunk).then(() => done(), done),
      final: (done) => void writer.close().then(() => done(), done),
    };
    return new Writable({ ...options, ...methods });
  },
  /** @param {import("node:stream").Writable} sink */
  toWeb: (sink) =>
    new WritableStream({
      write: (chunk) =>
        new Promise((resolve, reject) => {
          sink.write(chunk, (error) => (error ? reject(error) : resolve()));
        }),
      close: () => Stream.promises.finished(sink.end(), { readable: false }),
      abort: (reason) => void sink.destroy(reason),
    }),
});

Object.assign(Duplex, {
  fromWeb: failing("stream.Duplex.fromWeb"),
  /** @param {import("node:stream").Duplex} both */
  toWeb: (both) => ({ readable: Readable.toWeb(both), writable: Writable.toWeb(both) }),
});

export default Stream;
