// One request and its response, on wasi:http. Every client in the shim sends through here.
import { decodeLatin1, encodeLatin1 } from "../bytes.js";
import { jobs } from "../loop/jobs.js";
import { whenReady } from "../loop/loop.js";
import { drop, http, outgoing } from "../wasi.js";
import { networkError } from "./errors.js";

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} protocol `http:` or `https:`.
 * @property {string} authority
 * @property {string} path
 * @property {[string, string][]} headers
 * @property {Uint8Array} body
 *
 * @typedef {object} Listener
 * @property {(status: number, headers: [string, string][]) => void} onResponse
 * @property {(bytes: Uint8Array) => void} onData
 * @property {() => void} onEnd
 * @property {(error: Error) => void} onError
 */

/** Headers about the connection, which is the host's. Compression is not asked for either, since
 * undoing it in QuickJS costs more than it saves. */
const NOT_SENT =
  /^(host|connection|keep-alive|proxy-.*|te|transfer-encoding|upgrade|http2-settings|expect|content-length|accept-encoding)$/i;
const STANDARD_METHOD = /^(GET|HEAD|POST|PUT|DELETE|CONNECT|OPTIONS|TRACE|PATCH)$/;
const READ_SIZE = 1n << 20n;

/** @type {Set<Exchange>} */
const inFlight = new Set();

/** @param {Request} request */
function outgoingRequest({ method, protocol, authority, path, headers, body }) {
  const sent = headers.filter(([name]) => !NOT_SENT.test(name));
  if (body.length || /^P/.test(method)) sent.push(["content-length", String(body.length)]);
  const fields = http.Fields.fromList(sent.map(([name, value]) => [name, encodeLatin1(value)]));
  const request = new http.OutgoingRequest(fields);
  try {
    const standard = STANDARD_METHOD.test(method);
    request.setMethod(standard ? { tag: method.toLowerCase() } : { tag: "other", val: method });
    request.setScheme({ tag: protocol === "https:" ? "HTTPS" : "HTTP" });
    request.setAuthority(authority);
    request.setPathWithQuery(path);
  } catch {
    drop(request);
    throw { payload: { tag: "HTTP-request-URI-invalid" } };
  }
  return request;
}

/** The listener is only ever called on a later turn of the loop. */
export class Exchange {
  /** Undone last first: WASI traps if a resource goes before its children. */
  #held = new DisposableStack();
  #upload = new DisposableStack();
  #stopWaiting = () => {};
  #listener;
  #authority;

  /** @param {Request} request @param {Listener} listener */
  constructor(request, listener) {
    this.#listener = listener;
    this.#authority = request.authority;
    if (jobs.stopped) return;
    inFlight.add(this);
    try {
      const message = outgoingRequest(request);
      const body = message.body();
      this.#upload.use(body);
      const future = this.#held.use(outgoing.handle(message, null));
      this.#stopWaiting = whenReady(future, () => this.#receive(future));
      this.#send(body, request.body);
    } catch (/** @type {any} */ error) {
      if (!error?.payload) throw error;
      setImmediate(() => this.fail(error.payload));
    }
  }

  /** @param {Wasi.OutgoingBody} body @param {Uint8Array} bytes */
  #send(body, bytes) {
    const stream = this.#upload.use(body.write());
    let stopWaiting = () => {};
    this.#upload.defer(() => stopWaiting());
    let sent = 0;
    const sendMore = () => {
      try {
        while (sent < bytes.length) {
          const room = Number(stream.checkWrite());
          if (!room) return void (stopWaiting = whenReady(stream, sendMore));
          stream.write(bytes.subarray(sent, (sent += room)));
        }
        this.#upload.move();
        drop(stream);
        http.OutgoingBody.finish(body, null);
      } catch {
        // The other side stopped reading. The response, or its error, says why.
        this.#upload.dispose();
      }
    };
    sendMore();
  }

  /** @param {Wasi.FutureResponse} future */
  #receive(future) {
    const outcome = future.get().val;
    if (outcome.tag === "err") return this.fail(outcome.val);
    const response = this.#held.use(outcome.val);
    const headers = this.#held.use(response.headers()).entries();
    const stream = this.#held.use(this.#held.use(response.consume()).stream());
    this.#stopWaiting = whenReady(stream, () => this.#read(stream));
    this.#listener.onResponse(
      response.status(),
      headers.map(([name, value]) => [name, decodeLatin1(value)]),
    );
  }

  /** Does not wait for the reader, so that an unread response holds nothing in the host.
   * @param {Wasi.InputStream} stream */
  #read(stream) {
    let bytes;
    try {
      bytes = stream.read(READ_SIZE);
    } catch (/** @type {any} */ error) {
      const { tag, val } = error.payload;
      if (tag !== "closed") {
        return this.fail(
          http.httpErrorCode(this.#held.use(val)) ?? { tag: "connection-terminated" },
        );
      }
      this.close();
      return this.#listener.onEnd();
    }
    this.#stopWaiting = whenReady(stream, () => this.#read(stream));
    if (bytes.length) this.#listener.onData(bytes);
  }

  /** @param {Wasi.Variant} failure */
  fail(failure) {
    if (this.close()) this.#listener.onError(networkError(failure, this.#authority));
  }

  /** Ends it without a word to the listener. Returns whether it was still going. */
  close() {
    this.#stopWaiting();
    this.#upload.dispose();
    this.#held.dispose();
    return inFlight.delete(this);
  }
}

/** Returns whether there were any. */
export function failExchanges() {
  const all = [...inFlight];
  for (const exchange of all) exchange.fail({ tag: "connection-terminated" });
  return all.length > 0;
}
