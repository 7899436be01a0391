// The user's npm settings, and what a registry's failures mean to them.
import Config from "@npmcli/config";
import schema from "@npmcli/config/lib/definitions/index.js";

/** Whatever the settings say, a package comes from a registry and runs no script. */
const FIXED = {
  allowGit: "none",
  allowRemote: "none",
  allowFile: "none",
  allowDirectory: "none",
  ignoreScripts: true,
};

/** Options for npm's libraries, from the .npmrc files and variables that npm would read. */
export async function settings() {
  const { definitions, shorthands, flatten } = schema;
  const config = new Config({
    npmPath: import.meta.dirname,
    argv: [],
    definitions,
    shorthands,
    flatten,
  });
  await config.load();
  // The last message of an unreachable registry should not take minutes to come.
  const retry = { retries: 2, minTimeout: 500, maxTimeout: 2000 };
  return { ...config.flat, ...FIXED, retry };
}

/**
 * Throws a failure of npm's libraries again, with its remedy.
 * @param {Error & {code?: string, package?: string, pkgid?: string}} error
 * @param {string} spec what was being fetched
 * @returns {never}
 */
export function explain(error, spec) {
  const what = error.pkgid ?? error.package ?? spec;
  const login = "`npm login` and the registry in your .npmrc";
  if (error.code?.startsWith("EALLOW")) {
    throw new Error(
      `it depends on ${what}, which is not in a registry, and git, URL and file dependencies ` +
        "are refused; try another version, or ask its publisher",
    );
  }
  switch (error.code) {
    case "E404":
      throw new Error(
        `the registry has no ${what}; check the name and, if it is private, ${login}`,
      );
    case "E401":
    case "E403":
      throw new Error(`the registry refused to give ${what}; check ${login}`);
    case "ETARGET":
    case "ENOVERSIONS":
      throw new Error(`${error.message} \`npm view PACKAGE versions\` lists those that exist`);
    case "EINTEGRITY":
      throw new Error(
        `${spec} does not have the integrity hash that is pinned for it; check the lock file ` +
          "and the registry, since one of them has changed",
      );
    default:
      throw new Error(`cannot get ${what}: ${error.message}; check the network and ${login}`);
  }
}
