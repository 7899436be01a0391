// The imports that the shim uses, as componentize-qjs presents them. A method whose WIT result is
// an error throws it as `payload`.

declare namespace Wasi {
  type Result<T, E> = { tag: "ok"; val: T } | { tag: "err"; val: E };
  type Variant = { tag: string; val?: unknown };
  type Pollable = Disposable;
  type Datetime = { seconds: bigint; nanoseconds: number };
  type Follow = { symlinkFollow: boolean };

  interface InputStream extends Disposable {
    read(length: bigint): Uint8Array;
    subscribe(): Pollable;
  }
  interface OutputStream extends Disposable {
    checkWrite(): bigint;
    write(bytes: Uint8Array): void;
    blockingWriteAndFlush(bytes: Uint8Array): void;
    subscribe(): Pollable;
  }

  interface Stat {
    type: string;
    linkCount: bigint;
    size: bigint;
    dataAccessTimestamp: Datetime | null;
    dataModificationTimestamp: Datetime | null;
    statusChangeTimestamp: Datetime | null;
  }
  interface Entries extends Disposable {
    readDirectoryEntry(): { type: string; name: string } | null;
  }
  interface Descriptor extends Disposable {
    stat(): Stat;
    statAt(follow: Follow, path: string): Stat;
    metadataHash(): { lower: bigint };
    metadataHashAt(follow: Follow, path: string): { lower: bigint };
    getFlags(): { mutateDirectory: boolean };
    openAt(follow: Follow, path: string, how: object, access: object): Descriptor;
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    write(bytes: Uint8Array, offset: bigint): bigint;
    setSize(size: bigint): void;
    sync(): void;
    readDirectory(): Entries;
    createDirectoryAt(path: string): void;
    removeDirectoryAt(path: string): void;
    unlinkFileAt(path: string): void;
    renameAt(path: string, to: Descriptor, toPath: string): void;
    linkAt(follow: Follow, path: string, to: Descriptor, toPath: string): void;
    symlinkAt(target: string, path: string): void;
    readlinkAt(path: string): string;
    setTimesAt(follow: Follow, path: string, accessed: Variant, modified: Variant): void;
  }

  interface Fields extends Disposable {
    entries(): [string, Uint8Array][];
  }
  interface OutgoingBody extends Disposable {
    write(): OutputStream;
  }
  interface OutgoingRequest extends Disposable {
    setMethod(method: Variant): void;
    setScheme(scheme: Variant): void;
    setAuthority(authority: string): void;
    setPathWithQuery(path: string): void;
    body(): OutgoingBody;
  }
  interface IncomingResponse extends Disposable {
    status(): number;
    headers(): Fields;
    consume(): Disposable & { stream(): InputStream };
  }
  interface FutureResponse extends Disposable {
    subscribe(): Pollable;
    get(): { val: Result<IncomingResponse, Variant> };
  }
}

declare module "wasi:cli/stderr@0.2.12" {
  const stderr: { getStderr(): Wasi.OutputStream };
  export default stderr;
}
declare module "wasi:io/poll@0.2.12" {
  const poll: { poll(all: Wasi.Pollable[]): Iterable<number> };
  export default poll;
}
declare module "wasi:clocks/monotonic-clock@0.2.12" {
  const clock: { now(): bigint; subscribeDuration(nanoseconds: bigint): Wasi.Pollable };
  export default clock;
}
declare module "wasi:random/random@0.2.12" {
  const random: { getRandomBytes(length: bigint): Uint8Array };
  export default random;
}
declare module "wasi:filesystem/preopens@0.2.12" {
  const preopens: { getDirectories(): [Wasi.Descriptor, string][] };
  export default preopens;
}
declare module "wasi:http/types@0.2.12" {
  const types: {
    Fields: { fromList(entries: [string, Uint8Array][]): Wasi.Fields };
    OutgoingRequest: new (headers: Wasi.Fields) => Wasi.OutgoingRequest;
    OutgoingBody: { finish(body: Wasi.OutgoingBody, trailers: null): void };
    httpErrorCode(error: unknown): Wasi.Variant | null;
  };
  export default types;
}
declare module "wasi:http/outgoing-handler@0.2.12" {
  const handler: { handle(request: Wasi.OutgoingRequest, options: null): Wasi.FutureResponse };
  export default handler;
}
declare module "belljar:npm/utf8" {
  const utf8: { encode(text: string): Uint8Array; decode(bytes: Uint8Array): string };
  export default utf8;
}
