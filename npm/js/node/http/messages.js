// The messages of node:http.
import { Readable, Writable } from "node:stream";
import { coded } from "../errors.js";

/** Of these, Node keeps the first and drops repeats. */
const SINGLE =
  /^(age|authorization|content-(length|type)|etag|expires|last-modified|location|retry-after|server)$/;

/** @param {unknown} name */
export function validateHeaderName(name) {
  if (typeof name === "string" && /^[\^`\w!#$%&'*+.|~-]+$/.test(name)) return;
  const message = `Header name must be a valid HTTP token ["${name}"]`;
  throw coded("ERR_INVALID_HTTP_TOKEN", message, TypeError);
}

/** @param {string} name @param {unknown} value */
export function validateHeaderValue(name, value) {
  if (value === undefined) {
    const message = `Invalid value "undefined" for header "${name}"`;
    throw coded("ERR_HTTP_INVALID_HEADER_VALUE", message, TypeError);
  }
  if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value))) {
    throw coded("ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`, TypeError);
  }
}

export class IncomingMessage extends Readable {
  httpVersion = "1.1";
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  complete = false;
  aborted = false;
  /** @type {Record<string, any>} */
  headers = {};
  /** @type {string[]} */
  rawHeaders = [];
  trailers = {};
  url = "";

  _read() {}
  setTimeout() {
    return this;
  }
  /** @param {string} name @param {string} value */
  _addHeader(name, value) {
    this.rawHeaders.push(name, value);
    const earlier = Object.hasOwn(this.headers, name) ? this.headers[name] : undefined;
    if (name === "set-cookie") this.headers[name] = [...(earlier ?? []), value];
    else if (earlier === undefined) this.headers[name] = value;
    else if (!SINGLE.test(name)) this.headers[name] = `${earlier}, ${value}`;
  }
}

export class OutgoingMessage extends Writable {
  headersSent = false;
  /**
   * By lower-case name, each name as it was given and its value.
   * @type {Map<string, [string, any]>}
   */
  #headers = new Map();

  /** @param {string} name @param {unknown} value */
  setHeader(name, value) {
    if (this.headersSent) {
      throw coded("ERR_HTTP_HEADERS_SENT", "Cannot set headers after they are sent");
    }
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }
  /** @param {string} name @param {unknown} value */
  appendHeader(name, value) {
    return this.setHeader(
      name,
      this.hasHeader(name) ? [this.getHeader(name), value].flat() : value,
    );
  }
  /** @param {string} name */
  getHeader(name) {
    return this.#headers.get(name.toLowerCase())?.[1];
  }
  /** @param {string} name */
  hasHeader(name) {
    return this.#headers.has(name.toLowerCase());
  }
  /** @param {string} name */
  removeHeader(name) {
    this.#headers.delete(name.toLowerCase());
  }
  getHeaderNames() {
    return [...this.#headers.keys()];
  }
  getRawHeaderNames() {
    return Array.from(this.#headers.values(), ([name]) => name);
  }
  getHeaders() {
    return Object.fromEntries(Array.from(this.#headers, ([name, [, value]]) => [name, value]));
  }
  flushHeaders() {}
}
