// Files as streams.
import { Readable, Writable } from "node:stream";
import { close, open, read, write } from "./descriptors.js";
import { optionsOf } from "./files.js";

/**
 * The stream options that open and close `stream.fd`.
 * @param {unknown} path @param {any} options @param {string} flags
 */
const lifetime = (path, options, flags) => ({
  ...options,
  /** @this {any} @param {Callback} done */
  construct(done) {
    try {
      this.fd = options.fd?.fd ?? options.fd ?? open(path, options.flags ?? flags);
    } catch (error) {
      return done(error);
    }
    done();
    this.emit("open", this.fd);
    this.emit("ready");
  },
  /** @this {any} @param {Error | null} error @param {Callback} done */
  destroy(error, done) {
    if (this.fd > 2 && options.autoClose !== false) close(this.fd);
    done(error);
  },
});

// Functions, since graceful-fs extends them with `apply`.

/** @this {any} @param {unknown} path @param {unknown} [settings] */
export function ReadStream(path, settings) {
  const options = { highWaterMark: 64 * 1024, ...optionsOf(settings) };
  Object.assign(this, { path, start: options.start, end: options.end ?? Infinity, bytesRead: 0 });
  Readable.call(this, lifetime(path, options, "r"));
}
Object.setPrototypeOf(ReadStream.prototype, Readable.prototype);

/** @this {any} @param {number} size */
ReadStream.prototype._read = function (size) {
  const position = (this.start ?? 0) + this.bytesRead;
  const space = Buffer.alloc(Math.min(size, this.end + 1 - position));
  const count = read(this.fd, space, { position: this.start === undefined ? null : position });
  this.bytesRead += count;
  this.push(count ? space.subarray(0, count) : null);
};
/** @this {any} @param {Callback} [done] */
ReadStream.prototype.close = function (done) {
  this.destroy(null, done);
};

/** @this {any} @param {unknown} path @param {unknown} [settings] */
export function WriteStream(path, settings) {
  const options = optionsOf(settings);
  Object.assign(this, { path, start: options.start, bytesWritten: 0 });
  Writable.call(this, { defaultEncoding: options.encoding, ...lifetime(path, options, "w") });
}
Object.setPrototypeOf(WriteStream.prototype, Writable.prototype);

/** @this {any} @param {Buffer} chunk @param {string} _ @param {Callback} done */
WriteStream.prototype._write = function (chunk, _, done) {
  const position = this.start === undefined ? null : this.start + this.bytesWritten;
  try {
    this.bytesWritten += write(this.fd, chunk, { position });
  } catch (error) {
    return done(error);
  }
  done();
};
/** @this {any} @param {Callback} [done] */
WriteStream.prototype.close = function (done) {
  this.end(done);
};

/** @param {unknown[]} args */
export const createReadStream = (...args) => Reflect.construct(ReadStream, args);
/** @param {unknown[]} args */
export const createWriteStream = (...args) => Reflect.construct(WriteStream, args);
