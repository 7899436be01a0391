// Fetches exactly the archives that a lock names, and unpacks them into memory. Nothing of a
// package reaches the disk, so no name or link in an archive can lead anywhere.
import { createHash } from "node:crypto";
import { posix } from "node:path";
import pacote from "pacote";
import { entries } from "tar";
import { explain, settings } from "./registry.js";

const MAX_PACKAGES = 2000;
const MAX_FILES = 200_000;
const MAX_MEBIBYTES = 512;
const AT_ONCE = 12;
/** Only their names matter. */
const UNUSED = /\.(map|d\.[cm]?ts|tsbuildinfo|node)$/;

class Oversized extends Error {
  /** @param {string} limit */
  constructor(limit) {
    super(
      `with its dependencies it is over the limit of ${limit}; run it elsewhere, and add that ` +
        "with `belljar add mcp:URL`",
    );
  }
}

class Allowance {
  #bytes = 0;
  #files = 0;

  /** @param {number} bytes @param {number} files */
  spend(bytes, files) {
    if ((this.#bytes += bytes) > MAX_MEBIBYTES << 20) throw new Oversized(`${MAX_MEBIBYTES} MiB`);
    if ((this.#files += files) > MAX_FILES) throw new Oversized(`${MAX_FILES} files`);
  }
}

/**
 * @param {LockFile} lock
 * @returns {Promise<Tree>}
 */
export async function download(lock) {
  const packages = Object.entries(lock.packages);
  if (packages.length > MAX_PACKAGES) throw new Oversized(`${MAX_PACKAGES} packages`);
  const options = { ...(await settings()), packumentCache: new Map() };
  const [packed, unpacked] = [new Allowance(), new Allowance()];
  /** @type {[string, Buffer][][]} */
  const files = [];
  const queue = packages.entries();
  const work = async () => {
    for (const [index, [path, locked]] of queue) {
      const archive = await fetchArchive(locked, options, packed);
      files[index] = await unpack(archive, `/pkg/${path}`, unpacked);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  // In the lock's order, so that the tree does not depend on which download ended first.
  return new Map(files.flat());
}

/**
 * @param {Locked} locked
 * @param {object} options
 * @param {Allowance} allowance
 * @returns {Promise<Buffer>}
 */
async function fetchArchive({ name, version, integrity }, options, allowance) {
  const spec = `${name}@${version}`;
  /** @param {NodeJS.ReadableStream & AsyncIterable<Buffer>} stream */
  const collect = async (stream) => {
    // A failure is reported twice, and the loop below hears only the first.
    stream.on("error", () => {});
    const chunks = [];
    for await (const chunk of stream) {
      allowance.spend(chunk.length, 0);
      chunks.push(chunk);
    }
    return verified(Buffer.concat(chunks), integrity);
  };
  return pacote.tarball.stream(spec, collect, { ...options, integrity }).catch((error) => {
    if (error instanceof Oversized) throw error;
    explain(error, spec);
  });
}

/**
 * npm would go by the registry's own hash, were that of a stronger kind than the lock's.
 * @param {Buffer} archive
 * @param {string} integrity
 */
function verified(archive, integrity) {
  /** @param {string} hash */
  const holds = (hash) => {
    const [algorithm, digest] = hash.split("-");
    return createHash(algorithm).update(archive).digest("base64") === digest;
  };
  if (integrity.split(" ").every(holds)) return archive;
  throw Object.assign(new Error("wrong hash"), { code: "EINTEGRITY" });
}

/**
 * Plain files only: npm leaves links out too.
 * @param {Buffer} archive
 * @param {string} folder
 * @param {Allowance} allowance
 */
async function unpack(archive, folder, allowance) {
  /** @type {[string, Buffer][]} */
  const files = [];
  for await (const entry of entries(archive, { maxDecompressionRatio: Infinity })) {
    allowance.spend(entry.size, 1);
    const steps = entry.path.split("/").slice(1);
    if (!entry.type.endsWith("File") || steps.includes("..")) continue;
    const bytes = UNUSED.test(entry.path) ? new ArrayBuffer(0) : await entry.arrayBuffer();
    files.push([posix.join(folder, ...steps), Buffer.from(bytes)]);
  }
  return files;
}
