// Open files, by number.
/** @import { Access, OpenFile } from "./volume.d.ts" */
import * as constants from "unenv/dist/runtime/node/internal/fs/constants.mjs";
import { view } from "../bytes.js";
import { coded } from "../errors.js";
import { writeStandard } from "../stdio.js";
import { attempt, fail } from "./errors.js";
import { Mount } from "./mount.js";
import { Stats } from "./stats.js";
import { locate, pathText, volumeAt } from "./volumes.js";

/**
 * @typedef {{ path: string, access: Access, position: number, mounted: boolean, file?: OpenFile }}
 *   Descriptor
 */

/** @type {Map<number, Descriptor>} */
const descriptors = new Map();
let lastFd = 2;

/** @param {string | number} flags @returns {Access} */
function accessOf(flags) {
  if (typeof flags === "number") {
    /** @param {string} name */
    const has = (name) => Boolean(flags & constants[`O_${name}`]);
    const modes = { read: !has("WRONLY"), write: has("WRONLY") || has("RDWR") };
    const opening = { create: has("CREAT"), exclusive: has("EXCL"), truncate: has("TRUNC") };
    return { ...modes, ...opening, append: has("APPEND") };
  }
  if (!/^(rs?|[wa]x?|as)\+?$/.test(flags)) {
    throw coded("ERR_INVALID_ARG_VALUE", `The argument 'flags' is invalid: ${flags}`, TypeError);
  }
  /** @param {RegExp} letters */
  const has = (letters) => letters.test(flags);
  const opening = { create: has(/[wa]/), exclusive: has(/x/), truncate: has(/w/) };
  return { read: has(/[r+]/), write: has(/[wa+]/), ...opening, append: has(/a/) };
}

/**
 * @template T
 * @param {string} syscall
 * @param {number} fd
 * @param {(file: OpenFile, descriptor: Descriptor) => T} work
 */
const onFile = (syscall, fd, work) =>
  attempt(syscall, [], () => {
    const descriptor = descriptors.get(fd) ?? fail("bad-descriptor");
    const { read, write } = descriptor.access;
    descriptor.file ??= volumeAt(descriptor.path).open(descriptor.path, { read, write });
    return work(descriptor.file, descriptor);
  });

/** Closes the files in mounts. Each opens again when next used. */
export function releaseFiles() {
  for (const descriptor of descriptors.values()) {
    if (!descriptor.mounted) continue;
    descriptor.file?.close();
    descriptor.file = undefined;
  }
}

/**
 * Node takes these one by one or as options.
 * @param {ArrayBufferView} buffer
 * @param {any[]} rest
 */
function range(buffer, [first, second, third]) {
  const given =
    first && typeof first === "object" ? first : { offset: first, length: second, position: third };
  const offset = given.offset ?? 0;
  const bytes = view(buffer).subarray(offset, offset + (given.length ?? Infinity));
  const position = Number(given.position ?? -1);
  return { bytes, position: position < 0 ? undefined : position };
}

/** @param {unknown} name @param {string | number | null} [flags] */
export const open = (name, flags) =>
  attempt("open", [pathText(name)], () => {
    const path = locate(name);
    const access = accessOf(flags ?? "r");
    const volume = volumeAt(path);
    const file = volume.open(path, access);
    descriptors.set(++lastFd, {
      path,
      access,
      position: 0,
      mounted: volume instanceof Mount,
      file,
    });
    return lastFd;
  });

/** @param {number} fd */
export function close(fd) {
  onFile("close", fd, (file) => file.close());
  descriptors.delete(fd);
}

/** @param {number} fd @param {ArrayBufferView} buffer @param {any[]} rest */
export const read = (fd, buffer, ...rest) =>
  onFile("read", fd, (file, descriptor) => {
    if (file.stat().type === "directory") fail("is-directory");
    if (!descriptor.access.read) fail("bad-descriptor");
    const { bytes, position } = range(buffer, rest);
    let count = 0;
    // The host may hand over less than it has.
    while (count < bytes.length) {
      const part = file.read(bytes.length - count, (position ?? descriptor.position) + count);
      if (!part.length) break;
      bytes.set(part, count);
      count += part.length;
    }
    if (position === undefined) descriptor.position += count;
    return count;
  });

/** @param {number} fd @param {string | ArrayBufferView} data @param {any[]} rest */
export function write(fd, data, ...rest) {
  const { bytes, position } =
    typeof data === "string"
      ? range(Buffer.from(data, rest[1]), [0, null, rest[0]])
      : range(data, rest);
  if (fd === 1 || fd === 2) writeStandard(fd, bytes);
  else {
    onFile("write", fd, (file, descriptor) => {
      if (!descriptor.access.write) fail("bad-descriptor");
      const start = descriptor.access.append ? file.stat().size : (position ?? descriptor.position);
      for (let at = 0; at < bytes.length;) at += file.write(bytes.subarray(at), start + at);
      if (position === undefined) descriptor.position = start + bytes.length;
    });
  }
  return bytes.length;
}

/** @param {number} fd */
export const fstat = (fd, { bigint = false } = {}) =>
  onFile("fstat", fd, (file) => new Stats(file.stat(), bigint));

/** @param {number} fd */
export const ftruncate = (fd, size = 0) =>
  onFile("ftruncate", fd, (file, { access }) =>
    access.write ? file.resize(size) : fail("invalid"),
  );

/** @param {number} fd */
export const fsync = (fd) => (fd > 2 ? onFile("fsync", fd, (file) => file.sync()) : undefined);
