// Chooses the version of a package and of each of its dependencies, as npm would.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import Arborist from "@npmcli/arborist";
import { explain, settings } from "./registry.js";

/**
 * @param {string} spec such as `name@^1`
 * @param {string | null} bin which of its programs to run
 * @returns {Promise<LockFile>}
 */
export async function resolve(spec, bin) {
  const root = await plan(spec);
  const [edge] = root.edgesOut.values();
  const server = /** @type {Arborist.Node} */ (edge.to);
  const needed = new Set([server]);
  for (const node of needed) {
    for (const { to, optional } of node.edgesOut.values()) {
      if (to && !(optional && isForOnePlatform(to))) needed.add(to);
    }
  }
  // A bundled dependency comes inside its owner's archive.
  const fetched = [...needed].filter((node) => !node.inBundle);
  fetched.sort((a, b) => (a.location < b.location ? -1 : 1));
  // npm has spelled out the short form of `bin`.
  const programs = /** @type {Record<string, string>} */ (server.package.bin ?? {});
  return {
    package: edge.name,
    bin: chooseBin(edge.name, programs, bin),
    packages: Object.fromEntries(fetched.map((node) => [node.location, locked(node)])),
  };
}

/**
 * The tree that installing `spec` in an empty folder would make. Nothing is installed.
 * @param {string} spec
 */
async function plan(spec) {
  const path = await mkdtemp(join(tmpdir(), "belljar-"));
  try {
    // With `force`, a package for another system or Node release is no obstacle.
    const layout = { path, global: false, installStrategy: "hoisted", force: true };
    const arborist = new Arborist({ ...(await settings()), ...layout });
    return await arborist.buildIdealTree({ add: [spec] }).catch((error) => explain(error, spec));
  } finally {
    await rm(path, { recursive: true });
  }
}

/**
 * Such a package holds native code, which cannot run in the sandbox.
 * @param {Arborist.Node} node
 */
function isForOnePlatform({ package: { os, cpu } }) {
  return Boolean(os ?? cpu);
}

/**
 * @param {Arborist.Node} node
 * @returns {Locked}
 */
function locked({ packageName: name, version, integrity }) {
  if (!integrity) {
    throw new Error(`the registry gives no hash for ${name}@${version}, so it cannot be pinned`);
  }
  return { name, version, integrity: `${integrity}` };
}

/**
 * As `npx` chooses: the only program, or the one that has the package's name.
 * @param {string} name
 * @param {Record<string, string>} programs
 * @param {string | null} wanted
 */
function chooseBin(name, programs, wanted) {
  const names = Object.keys(programs);
  if (names.length === 0) {
    throw new Error("it has no `bin`, so it is a library; add the package that its README runs");
  }
  const only = new Set(Object.values(programs)).size === 1;
  const chosen = wanted ?? (only ? names[0] : posix.basename(name));
  if (names.includes(chosen)) return chosen;
  const problem = wanted ? `it has no program named ${wanted}` : "it has several programs";
  throw new Error(`${problem}; pass --bin with one of: ${names.join(", ")}`);
}
