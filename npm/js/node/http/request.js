// node:http's ClientRequest. Its body is collected, and sent when it ends.
import { urlToHttpOptions } from "node:url";
import { STATUS_CODES } from "unenv/dist/runtime/node/internal/http/constants.mjs";
import { concat } from "../bytes.js";
import { aborted, coded, unsupported } from "../errors.js";
import { Socket } from "../modules/net.js";
import { Exchange } from "./exchange.js";
import { IncomingMessage, OutgoingMessage } from "./messages.js";

/** Makes one set of options from a URL, options or both. @param {any[]} args */
function settingsOf(args) {
  const [first, ...rest] = args.filter((arg) => typeof arg !== "function");
  const isUrl = typeof first === "string" || first instanceof URL;
  return Object.assign({}, isUrl ? urlToHttpOptions(new URL(first)) : first, ...rest);
}

export class ClientRequest extends OutgoingMessage {
  aborted = false;
  reusedSocket = false;
  /** Libraries hang their timeouts on it. It carries no data. */
  socket = Object.assign(new Socket(), {
    connecting: false,
    setTimeout: this.#idleAfter.bind(this),
  });
  /** @type {IncomingMessage | null} */
  res = null;
  /** @type {Uint8Array[]} */
  #chunks = [];
  /** @type {Exchange | undefined} */
  #exchange;
  /** @type {NodeJS.Timeout | undefined} */
  #idle;
  #authority;

  /** @param {string} protocol The module's own. @param {any[]} args As for `http.request`. */
  constructor(protocol, args) {
    super({ autoDestroy: false, highWaterMark: Number.MAX_SAFE_INTEGER });
    const options = settingsOf(args);
    this.protocol = options.protocol ?? protocol;
    this.method = (options.method ?? "GET").toUpperCase();
    this.host = options.hostname ?? options.host ?? "localhost";
    this.path = options.path || "/";
    if (this.protocol !== protocol) {
      const message = `Protocol "${this.protocol}" not supported. Expected "${protocol}"`;
      throw coded("ERR_INVALID_PROTOCOL", message, TypeError);
    }
    if (/[^\x21-\xff]/.test(this.path)) {
      throw coded(
        "ERR_UNESCAPED_CHARACTERS",
        "Request path contains unescaped characters",
        TypeError,
      );
    }
    const usualPort = protocol === "https:" ? 443 : 80;
    const port = Number(options.port || usualPort);
    const host = /^[^[]*:.*:/.test(this.host) ? `[${this.host}]` : this.host;
    this.#authority = port === usualPort ? host : `${host}:${port}`;

    if (Array.isArray(options.headers)) {
      const list = options.headers.flat();
      for (let at = 0; at < list.length; at += 2) this.appendHeader(list[at], list[at + 1]);
    } else {
      for (const [name, it] of Object.entries(options.headers ?? {})) this.setHeader(name, it);
    }
    if (options.auth && !this.hasHeader("authorization")) {
      this.setHeader("Authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    }
    if (typeof args.at(-1) === "function") this.once("response", args.at(-1));
    this.socket.on("timeout", () => this.emit("timeout"));
    if (options.timeout) this.setTimeout(options.timeout);
    if (options.socketPath) this.destroy(unsupported("Opening a Unix socket"));
    if (options.signal) this.#obey(options.signal);
    process.nextTick(() => this.destroyed || this.emit("socket", this.socket));
  }

  /** @param {AbortSignal} signal */
  #obey(signal) {
    const abort = () => this.destroy(aborted(signal.reason));
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    this.once("close", () => signal.removeEventListener("abort", abort));
  }
  /** @param {number} delay @param {Callback} [callback] */
  #idleAfter(delay, callback) {
    clearTimeout(this.#idle);
    if (callback) this.socket.once("timeout", callback);
    const waits = delay > 0 && !this.destroyed;
    this.#idle = waits ? setTimeout(() => this.socket.emit("timeout"), delay).unref() : undefined;
  }
  /** @param {number} delay @param {Callback} [callback] */
  setTimeout(delay, callback) {
    this.#idleAfter(delay, callback);
    return this;
  }
  setNoDelay() {}
  setSocketKeepAlive() {}
  abort() {
    if (!this.aborted) process.nextTick(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }
  get connection() {
    return this.socket;
  }
  get finished() {
    return this.writableEnded;
  }

  /** @param {Buffer} chunk @param {string} _ @param {Callback} done */
  _write(chunk, _, done) {
    this.#chunks.push(chunk);
    done();
  }

  /** @param {Callback} done */
  _final(done) {
    const { method, protocol, path } = this;
    /** @type {[string, string][]} */
    const headers = [];
    for (const [name, given] of Object.entries(this.getHeaders())) {
      const values = name === "cookie" ? [[given].flat().join("; ")] : [given].flat();
      for (const value of values) headers.push([name, String(value)]);
    }
    this.headersSent = true;
    const body = concat(this.#chunks.splice(0));
    this.#exchange = new Exchange(
      { method, protocol, authority: this.#authority, path, headers, body },
      {
        onResponse: (status, fields) => this.#respond(status, fields),
        onData: (bytes) => {
          this.#idle?.refresh();
          this.res?.push(bytes);
        },
        onEnd: () => {
          clearTimeout(this.#idle);
          Object.assign(this.res ?? {}, { complete: true });
          this.res?.push(null);
        },
        onError: (error) => this.destroy(error),
      },
    );
    done();
  }

  /** @param {number} statusCode @param {[string, string][]} headers */
  #respond(statusCode, headers) {
    const { socket } = this;
    const statusMessage = STATUS_CODES[statusCode] ?? "";
    const response = Object.assign(new IncomingMessage(), {
      statusCode,
      statusMessage,
      socket,
      req: this,
    });
    for (const [name, value] of headers) response._addHeader(name, value);
    this.res = response.once("close", () => this.destroy());
    this.#idle?.refresh();
    if (!this.emit("response", response)) response.resume();
  }

  /** @param {Error | null} error @param {Callback} done */
  _destroy(error, done) {
    clearTimeout(this.#idle);
    this.#exchange?.close();
    const { res } = this;
    if (!res) return done(error ?? coded("ECONNRESET", "socket hang up"));
    if (!res.complete && !res.destroyed) {
      res.aborted = true;
      res.emit("aborted");
      // As in Node, a response fails aloud only if somebody listens.
      res.destroy(res.listenerCount("error") ? coded("ECONNRESET", "aborted") : undefined);
    }
    done(this.listenerCount("error") ? error : null);
  }
}
