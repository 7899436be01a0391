import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import { EventEmitter, on, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { failure, sleep } from "./support.js";

export const order = () =>
  new Promise((resolve) => {
    const seen = [];
    setTimeout(() => {
      setTimeout(() => resolve([...seen, "timeout"]));
      setImmediate(() => seen.push("immediate"));
      Promise.resolve().then(() => {
        seen.push("promise");
        process.nextTick(() => seen.push("late tick"));
      });
      queueMicrotask(() => seen.push("microtask"));
      process.nextTick((word) => seen.push(word), "tick");
    });
  });

export async function timers() {
  const seen = [];
  clearTimeout(setTimeout(() => seen.push("cleared")));
  clearTimeout(Number(setTimeout(() => seen.push("cleared by number"))));
  clearImmediate(setImmediate(() => seen.push("cleared immediate")));
  await new Promise((resolve) => {
    const interval = setInterval(
      () => seen.push("again") === 3 && resolve(clearInterval(interval)),
      2,
    );
  });
  await sleep(10);
  const idle = setTimeout(() => {}).unref();
  const aborted = await failure(() => delay(60_000, 0, { signal: AbortSignal.timeout(1) }));
  return [seen, idle.hasRef(), aborted, await promisify(setTimeout)(1, "value")];
}

export async function promises() {
  class Lazy extends Promise {}
  const cycle = Promise.resolve().then(() => cycle);
  return [
    await failure(() => cycle),
    await Promise.allSettled([1, Promise.reject(2), { then: (resolve) => resolve(3) }]),
    await failure(() => Promise.any([Promise.reject(1)]), ["name", "errors"]),
    await Promise.race([sleep(50), Promise.resolve("first")]),
    await Promise.resolve(1).finally(() => 2),
    Lazy.resolve().then() instanceof Lazy,
    (async () => {})() instanceof Promise,
    String(Promise.resolve()),
    await Array.fromAsync([Promise.resolve(1), 2], async (n) => n * 2),
  ];
}

export async function unhandledRejections() {
  const heard = once(process, "unhandledRejection");
  const handled = Promise.reject("handled in time");
  queueMicrotask(() => handled.catch(() => {}));
  Promise.reject("never handled");
  return (await heard)[0];
}

export async function localStorageFollowsWork({ url }) {
  const storage = new AsyncLocalStorage();
  async function* generate() {
    yield await sleep(1).then(() => storage.getStore());
  }
  const work = (name, ms) =>
    storage.run(name, async () => {
      await sleep(ms);
      const seen = [storage.getStore(), storage.exit(() => storage.getStore())];
      await (await fetch(`${url}/text`)).text();
      for await (const store of generate()) seen.push(store);
      return [seen, AsyncResource.bind(() => storage.getStore())];
    });
  const both = await Promise.all([work("a", 8), work("b", 1)]);
  return [both.map(([seen, bound]) => [...seen, bound()]), storage.getStore()];
}

export async function emitters() {
  const emitter = new EventEmitter();
  setImmediate(() => ["a", "b"].forEach((word) => emitter.emit("word", word)));
  const words = [];
  for await (const [word] of on(emitter, "word")) if (words.push(word) === 2) break;
  function Legacy() {
    EventEmitter.call(this);
  }
  Object.setPrototypeOf(Legacy.prototype, EventEmitter.prototype);
  const unheard = await failure(() => new Legacy().emit("error", new RangeError("x")));
  const stopped = await failure(() => once(emitter, "never", { signal: AbortSignal.abort() }));
  return [words, emitter.listenerCount("word"), unheard, stopped];
}

export function signals() {
  const controller = new AbortController();
  const any = AbortSignal.any([controller.signal, new AbortController().signal]);
  const seen = [];
  any.addEventListener("abort", (event) => seen.push(event.type), { once: true });
  controller.abort();
  controller.abort("again");
  return [seen, any.reason.name, any.reason.message, String(any), any.constructor.name];
}
