// Promises on the shim's own job queue, since a synchronous export cannot run QuickJS's. Each
// reaction keeps the frame that it was added in, which is all that AsyncLocalStorage needs.
import { enqueue, jobs, unhandled } from "./jobs.js";

const PENDING = 0;
const FULFILLED = 1;
const REJECTED = 2;

/** Makes a promise that only this file settles, without an executor's closures. */
const INTERNAL = () => {};

/**
 * @typedef {{ promise: any, resolve: Callback, reject: Callback }} Capability
 * @typedef {object} Reaction
 * @property {LoopPromise} source
 * @property {LoopPromise | Capability} target
 * @property {unknown} onFulfilled
 * @property {unknown} onRejected
 * @property {import("./jobs.js").Frame} frame
 */

/** @param {any} Kind @returns {Capability} */
function capability(Kind) {
  const made = /** @type {Capability} */ ({});
  made.promise = new Kind((/** @type {Callback} */ resolve, /** @type {Callback} */ reject) => {
    Object.assign(made, { resolve, reject });
  });
  return made;
}

export class LoopPromise {
  #state = PENDING;
  /** @type {unknown} */
  #value;
  /** @type {Reaction[] | undefined} */
  #reactions;

  /** @param {(resolve: Callback, reject: Callback) => void} executor */
  constructor(executor) {
    if (typeof executor !== "function") {
      throw new TypeError(`Promise resolver ${String(executor)} is not a function`);
    }
    if (executor !== INTERNAL) this.#follow(executor, undefined);
  }

  /** Settles as `start` first says. @param {Callback} start @param {unknown} self */
  #follow(start, self) {
    let open = true;
    /** @param {unknown} reason */
    const reject = (reason) => {
      if (open) this.#settle(REJECTED, reason);
      open = false;
    };
    /** @param {unknown} value */
    const resolve = (value) => {
      if (!open) return;
      open = false;
      this.#resolve(value);
    };
    try {
      start.call(self, resolve, reject);
    } catch (error) {
      reject(error);
    }
  }

  /** @param {any} value */
  #resolve(value) {
    /** @type {any} */
    let then;
    try {
      if (value === this) throw new TypeError("Chaining cycle detected for promise");
      if (typeof value === "object" || typeof value === "function") then = value?.then;
    } catch (error) {
      return this.#settle(REJECTED, error);
    }
    if (typeof then === "function") enqueue(() => this.#follow(then, value), undefined, jobs.frame);
    else this.#settle(FULFILLED, value);
  }

  /** @param {number} state @param {unknown} value */
  #settle(state, value) {
    const reactions = this.#reactions;
    this.#state = state;
    this.#value = value;
    this.#reactions = undefined;
    if (reactions) for (const each of reactions) enqueue(LoopPromise.#react, each, each.frame);
    else if (state === REJECTED) unhandled.set(this, value);
  }

  /** @param {Reaction} reaction */
  static #react({ source, target, onFulfilled, onRejected }) {
    let fulfilled = source.#state === FULFILLED;
    let value = source.#value;
    const handler = fulfilled ? onFulfilled : onRejected;
    if (typeof handler === "function") {
      try {
        value = handler(value);
        fulfilled = true;
      } catch (error) {
        value = error;
        fulfilled = false;
      }
    }
    if (!(#state in target)) (fulfilled ? target.resolve : target.reject)(value);
    else if (fulfilled) target.#resolve(value);
    else target.#settle(REJECTED, value);
  }

  /** @param {unknown} [onFulfilled] @param {unknown} [onRejected] */
  then(onFulfilled, onRejected) {
    const Kind = /** @type {any} */ (this.constructor)?.[Symbol.species] ?? LoopPromise;
    const target = Kind === LoopPromise ? new LoopPromise(INTERNAL) : capability(Kind);
    const reaction = { source: this, target, onFulfilled, onRejected, frame: jobs.frame };
    if (this.#state === PENDING) (this.#reactions ??= []).push(reaction);
    else enqueue(LoopPromise.#react, reaction, reaction.frame);
    if (this.#state === REJECTED) unhandled.delete(this);
    return #state in target ? target : target.promise;
  }

  /** @param {any} value */
  static resolve(value) {
    if (value instanceof LoopPromise && value.constructor === this) return value;
    if (this !== LoopPromise) return new this((resolve) => resolve(value));
    const promise = new LoopPromise(INTERNAL);
    promise.#resolve(value);
    return promise;
  }

  static get [Symbol.species]() {
    return this;
  }
}

// QuickJS's other methods work on any class of promise, through `then` and `resolve`.
for (const [own, native] of [
  [LoopPromise, Promise],
  [LoopPromise.prototype, Promise.prototype],
]) {
  for (const key of Reflect.ownKeys(native)) {
    const property = Object.getOwnPropertyDescriptor(native, key);
    if (property && !Object.hasOwn(own, key)) Object.defineProperty(own, key, property);
  }
}
