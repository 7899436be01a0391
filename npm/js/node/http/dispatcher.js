// Takes the place of undici's clients, pools and agents, all of which open sockets. Their settings
// for connections, certificates and proxies have no effect: those are the host's.
import { STATUS_CODES } from "unenv/dist/runtime/node/internal/http/constants.mjs";
import CoreRequest from "undici/lib/core/request.js";
import symbols from "undici/lib/core/symbols.js";
import DispatcherBase from "undici/lib/dispatcher/dispatcher-base.js";
import { concat, view } from "../bytes.js";
import { unsupported } from "../errors.js";
import { Exchange } from "./exchange.js";

/** @param {any} request undici's, whose headers alternate names and values. */
function headersOf({ headers: flat, contentType }) {
  /** @type {[string, string][]} */
  const headers = [];
  for (let at = 0; at < flat.length; at += 2) {
    for (const value of [flat[at + 1]].flat()) headers.push([flat[at], value]);
  }
  return { headers, typed: contentType !== null };
}

/** A whole body, since the host needs its length. @param {any} request */
async function contentOf(request) {
  const { headers, typed } = headersOf(request);
  const { body } = request;
  if (!body || body instanceof Uint8Array) return { headers, body: body ?? new Uint8Array() };
  if (body instanceof Blob || body[Symbol.toStringTag] === "FormData") {
    const encoded = new Response(body);
    const type = encoded.headers.get("content-type");
    if (type && !typed) headers.push(["content-type", type]);
    return { headers, body: view(await encoded.arrayBuffer()) };
  }
  const parts = [];
  for await (const part of body)
    parts.push(typeof part === "string" ? Buffer.from(part) : view(part));
  return { headers, body: concat(parts) };
}

export class HostDispatcher extends DispatcherBase {
  #origin;

  /** @param {unknown} [origin] A client's or pool's. An agent has options here. */
  constructor(origin) {
    super();
    this.#origin = origin;
  }

  /** @param {any} options @param {unknown} handler */
  [symbols.kDispatch](options, handler) {
    const origin = String(options.origin ?? this.#origin);
    const request = new CoreRequest(origin, options, handler);
    if (request.upgrade || request.method === "CONNECT")
      throw unsupported("Upgrading a connection");
    const [protocol, , authority] = origin.split("/");
    const { method, path } = request;

    /** @type {Exchange | undefined} */
    let exchange;
    /** @param {unknown} error */
    const abort = (error) => {
      exchange?.close();
      if (!request.completed) request.onError(error ?? new DOMException("Aborted", "AbortError"));
    };
    /** @type {import("./exchange.js").Listener} */
    const listener = {
      onResponse(status, headers) {
        const raw = headers.flat().map((text) => Buffer.from(text, "latin1"));
        request.onResponseStarted();
        request.onHeaders(status, raw, () => {}, STATUS_CODES[status] ?? "");
      },
      onData: (bytes) => request.onData(Object.setPrototypeOf(bytes, Buffer.prototype)),
      onEnd: () => request.onComplete([]),
      onError: abort,
    };

    request.onConnect(abort);
    contentOf(request)
      .then((content) => {
        if (request.aborted) return;
        exchange = new Exchange({ method, protocol, authority, path, ...content }, listener);
        request.onRequestSent();
      })
      .catch(abort);
    return true;
  }

  async [symbols.kClose]() {}
  async [symbols.kDestroy]() {}
}
