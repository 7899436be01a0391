// Stands in for the host under `npm test`. It applies no manifest, limit or schema.

import type { Attributes, Host, Store } from "./belljar.ts";

/** It notes spans, logs and progress. `answers` holds what each question returns, by its key. */
export function testHost(answers: Record<string, unknown> = {}) {
  const spans: { name: string; attributes: Attributes; events: string[] }[] = [];
  const logs: string[] = [];
  const reports: number[] = [];

  async function answer<T>(key: string): Promise<T> {
    if (!Object.hasOwn(answers, key)) throw new Error(`testHost has no answer for "${key}"`);
    return answers[key] as T;
  }

  const host: Host = {
    async span(name, first, work) {
      const span = { name, attributes: { ...first }, events: [] as string[] };
      spans.push(span);
      return work({
        set: (more) => Object.assign(span.attributes, more),
        event: (event) => span.events.push(event),
      });
    },
    log: (_level, message) => logs.push(message),
    traceContext: () => ({ traceId: "1".repeat(32), spanId: "1".repeat(16), sampled: true }),
    baggage: () => ({}),
    progress: (done) => reports.push(done),
    notify: (_level, message) => logs.push(message),
    canAsk: () => Object.keys(answers).length > 0,
    elicit: answer,
    sample: answer,
    roots: answer,
    store: memoryStore(),
  };
  return { ...host, spans, logs, reports };
}

function memoryStore(): Store {
  const values = new Map<string, string>();
  const store: Store = {
    get: (key) => (values.has(key) ? JSON.parse(values.get(key)!) : undefined),
    set: (key, value) => values.set(key, JSON.stringify(value)),
    delete: (key) => values.delete(key),
    keys: () => [...values.keys()].sort(),
    increment: (key, by = 1) => store.update<number>(key, (old = 0) => old + by),
    update(key, change) {
      const value = change(store.get(key));
      store.set(key, value);
      return value;
    },
  };
  return store;
}
