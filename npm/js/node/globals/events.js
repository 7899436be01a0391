// EventTarget, AbortController and their events.
import { nextTick } from "../loop/jobs.js";
import { Timeout } from "../loop/timers.js";
import { exposeClasses } from "./expose.js";

/** @typedef {Callback | { handleEvent: Callback }} Listener */

const STOPPED = Symbol("stopped");

class BaseEvent {
  /** @type {unknown} */
  target = null;
  /** @type {unknown} */
  currentTarget = null;
  defaultPrevented = false;
  timeStamp = performance.now();
  [STOPPED] = false;

  /** @param {string} type */
  constructor(type, { bubbles = false, cancelable = false, composed = false } = {}) {
    this.type = String(type);
    this.bubbles = bubbles;
    this.cancelable = cancelable;
    this.composed = composed;
  }
  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }
  stopPropagation() {}
  stopImmediatePropagation() {
    this[STOPPED] = true;
  }
}

class DetailedEvent extends BaseEvent {
  /** @param {string} type @param {any} [options] */
  constructor(type, options) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

/** @type {(target: Target, type: string) => Listener[]} */
export let listenersOf;

class Target {
  /**
   * By type, each listener and whether it fires once.
   * @type {Map<string, Map<Listener, boolean>>}
   */
  #listeners = new Map();

  static {
    listenersOf = (target, type) => [...(target.#listeners.get(type)?.keys() ?? [])];
  }

  /** @param {string} type @param {Listener} listener @param {any} [options] */
  addEventListener(type, listener, options) {
    if (!listener || options?.signal?.aborted) return;
    const listeners = this.#listeners.get(type) ?? new Map();
    this.#listeners.set(type, listeners);
    if (!listeners.has(listener)) listeners.set(listener, Boolean(options?.once));
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
  }

  /** @param {string} type @param {Listener} listener */
  removeEventListener(type, listener) {
    this.#listeners.get(type)?.delete(listener);
  }

  /** @param {BaseEvent} event */
  dispatchEvent(event) {
    event.target = event.currentTarget = this;
    const listeners = this.#listeners.get(event.type) ?? new Map();
    for (const [listener, once] of [...listeners]) {
      if (event[STOPPED] || !listeners.has(listener)) continue;
      if (once) listeners.delete(listener);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        nextTick(() => {
          throw error;
        });
      }
    }
    event.currentTarget = null;
    return !event.defaultPrevented;
  }
}

/** @param {Signal} signal @param {unknown} reason */
function abort(signal, reason = new DOMException("This operation was aborted", "AbortError")) {
  if (signal.aborted) return;
  Object.assign(signal, { aborted: true, reason });
  const event = new BaseEvent("abort");
  signal.onabort?.(event);
  signal.dispatchEvent(event);
}

class Signal extends Target {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {Callback | null} */
  onabort = null;

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }
  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new Signal();
    abort(signal, reason);
    return signal;
  }
  /** @param {number} delay */
  static timeout(delay) {
    const signal = new Signal();
    const reason = () =>
      new DOMException("The operation was aborted due to timeout", "TimeoutError");
    new Timeout(() => abort(signal, reason()), delay, []).unref();
    return signal;
  }
  /** @param {Iterable<Signal>} sources */
  static any(sources) {
    const signal = new Signal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason), { signal });
    }
    return signal;
  }
}

class Controller {
  signal = new Signal();
  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}

exposeClasses({
  Event: BaseEvent,
  CustomEvent: DetailedEvent,
  EventTarget: Target,
  AbortSignal: Signal,
  AbortController: Controller,
});
