// Timeouts and immediates, and which of them are due.
import { wrongType } from "../errors.js";
import { now } from "./clock.js";
import { jobs, runTask } from "./jobs.js";

const LONGEST_DELAY = 2 ** 31 - 1;

/** @type {Map<number, Timeout>} */
export const timeouts = new Map();
/** @type {Set<Immediate>} */
export const immediates = new Set();
let lastId = 0;

class Timer {
  referenced = true;
  frame = jobs.frame;

  /** @param {Callback} callback @param {unknown[]} args */
  constructor(callback, args) {
    if (typeof callback !== "function") throw wrongType("callback", "of type function");
    this.fire = () => callback.apply(this, args);
  }
  ref() {
    this.referenced = true;
    return this;
  }
  unref() {
    this.referenced = false;
    return this;
  }
  hasRef() {
    return this.referenced;
  }
}

export class Timeout extends Timer {
  id = ++lastId;
  due = 0;
  closed = false;

  /** @param {Callback} callback @param {unknown} delay @param {unknown[]} args */
  constructor(callback, delay, args, repeats = false) {
    super(callback, args);
    const asked = Math.trunc(Number(delay));
    this.delay = asked >= 1 && asked <= LONGEST_DELAY ? asked : 1;
    this.repeats = repeats;
    this.refresh();
  }
  refresh() {
    this.due = now() + this.delay;
    if (!this.closed) timeouts.set(this.id, this);
    return this;
  }
  close() {
    this.closed = true;
    timeouts.delete(this.id);
    return this;
  }
  [Symbol.toPrimitive]() {
    return this.id;
  }
  [Symbol.dispose]() {
    this.close();
  }
}

export class Immediate extends Timer {
  /** @param {Callback} callback @param {unknown[]} args */
  constructor(callback, args) {
    super(callback, args);
    immediates.add(this);
  }
}

export function runDueTimeouts() {
  if (!timeouts.size) return;
  const time = now();
  const due = [...timeouts.values()].filter((timeout) => timeout.due <= time);
  for (const timeout of due.sort((a, b) => a.due - b.due)) {
    // An earlier callback may have cleared or refreshed it.
    if (timeout.closed || timeout.due > time) continue;
    if (timeout.repeats) timeout.refresh();
    else timeouts.delete(timeout.id);
    runTask(timeout.fire, timeout.frame);
  }
}

export function runImmediates() {
  for (const immediate of [...immediates]) {
    if (immediates.delete(immediate)) runTask(immediate.fire, immediate.frame);
  }
}
