// What a project hands to the engine, and the host's imports as componentize-qjs presents them.

declare namespace Project {
  type Json = Record<string, any>;
  type Issue = { message: string; path?: (PropertyKey | { key: PropertyKey })[] };
  type Validated = { value?: unknown; issues?: Issue[] };

  /** https://standardschema.dev */
  interface Schema {
    _zod?: { optout?: string };
    "~standard": {
      vendor: string;
      validate(value: unknown): Validated | Promise<Validated>;
      jsonSchema?: Record<"input" | "output", (options: object) => Json>;
    };
  }

  /** What `tool` in the template's belljar.ts returns. */
  interface Definition {
    belljar: number;
    title?: string;
    description: string;
    input?: Schema;
    output?: Schema;
    readOnly?: boolean;
    destructive?: boolean;
    idempotent?: boolean;
    openWorld?: boolean;
    run(input: unknown, host: object): unknown;
  }

  type Attributes = { key: string; value: Wasi.Variant }[];
  interface Span extends Disposable {
    setAttributes(attributes: Attributes): void;
    addEvent(name: string, attributes: Attributes): void;
    setStatus(status: Wasi.Variant): void;
  }

  interface Bucket extends Disposable {
    get(key: string): Uint8Array | null;
    set(key: string, value: Uint8Array): void;
    delete(key: string): void;
    listKeys(cursor: string | null): { keys: string[]; cursor: string | null };
  }
  interface Cas extends Disposable {
    current(): Uint8Array | null;
  }
}

declare module "wasi:cli/environment@0.2.12" {
  const environment: { getEnvironment(): [string, string][] };
  export default environment;
}
declare module "belljar:tool/tracing@0.1.0" {
  const tracing: {
    Span: { start(name: string, kind: string, parent: Project.Span | null): Project.Span };
    currentContext(): { traceId: string; spanId: string; sampled: boolean };
    baggage(): [string, string][];
    log(level: string, message: string, attributes: Project.Attributes): void;
  };
  export default tracing;
}
declare module "belljar:tool/client@0.1.0" {
  const client: {
    progress(done: number, total: number | null, message: string | null): void;
    notify(level: string, message: string): void;
    canAsk(kind: string): boolean;
    answer(key: string): string | null;
    state(): string | null;
  };
  export default client;
}
declare module "wasi:keyvalue/store@0.2.0-draft2" {
  const store: { open(name: string): Project.Bucket };
  export default store;
}
declare module "wasi:keyvalue/atomics@0.2.0-draft2" {
  const atomics: {
    Cas: { "new"(bucket: Project.Bucket, key: string): Project.Cas };
    increment(bucket: Project.Bucket, key: string, by: bigint): bigint;
    swap(cas: Project.Cas, value: Uint8Array): void;
  };
  export default atomics;
}
