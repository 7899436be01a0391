// node:async_hooks: stores that follow a piece of work through promises, timers and I/O.
import { failing } from "../errors.js";
import { jobs, within } from "../loop/jobs.js";

class AsyncResource {
  #frame = jobs.frame;

  /** @param {Callback} callback @param {unknown} self @param {unknown[]} args */
  runInAsyncScope(callback, self, ...args) {
    return within(this.#frame, () => callback.apply(self, args));
  }
  /** @param {Callback} callback @param {unknown} [self] */
  bind(callback, self) {
    const frame = this.#frame;
    /** @this {unknown} @param {unknown[]} args */
    return function (...args) {
      return within(frame, () => callback.apply(self ?? this, args));
    };
  }
  emitDestroy() {
    return this;
  }
  /** @param {Callback} callback @param {string} [_type] @param {unknown} [self] */
  static bind(callback, _type, self) {
    return new AsyncResource().bind(callback, self);
  }
}

class AsyncLocalStorage {
  #fallback;

  /** @param {{ defaultValue?: unknown }} [options] */
  constructor(options) {
    this.#fallback = options?.defaultValue;
  }
  getStore() {
    return jobs.frame?.has(this) ? jobs.frame.get(this) : this.#fallback;
  }
  /** @param {unknown} store @param {Callback} callback @param {unknown[]} args */
  run(store, callback, ...args) {
    return within(new Map(jobs.frame).set(this, store), () => callback(...args));
  }
  /** @param {Callback} callback @param {unknown[]} args */
  exit(callback, ...args) {
    return this.run(undefined, callback, ...args);
  }
  /** @param {unknown} store */
  enterWith(store) {
    jobs.frame = new Map(jobs.frame).set(this, store);
  }
  disable() {
    jobs.frame?.delete(this);
  }
  /** @param {Callback} callback */
  static bind(callback) {
    return AsyncResource.bind(callback);
  }
  static snapshot() {
    return AsyncResource.bind((callback, ...args) => callback(...args));
  }
}

export default {
  AsyncLocalStorage,
  AsyncResource,
  createHook: () => ({ enable: failing("async_hooks.createHook"), disable() {} }),
  executionAsyncId: failing("async_hooks.executionAsyncId"),
};
