// Becomes this machine's native program, which so has the client's stdio and signals to itself.
import { createRequire } from "node:module";

/** @param {string} name */
export function launch(name) {
  const native = `@belljar/${process.platform}-${process.arch}`;
  let program;
  try {
    program = createRequire(import.meta.url).resolve(`${native}/bin/${name}`);
  } catch {
    fail(
      `${native} is not installed. Belljar is for Linux with glibc and macOS, on x64 and arm64; ` +
        "there, install it again without --omit=optional",
    );
  }
  if (!process.execve) fail(`this needs Node 22.15 or later; upgrade it, or install ${native}`);
  process.execve(program, [program, ...process.argv.slice(2)], process.env);
}

/**
 * @param {string} reason
 * @returns {never}
 */
function fail(reason) {
  console.error(`belljar: ${reason}`);
  process.exit(1);
}
