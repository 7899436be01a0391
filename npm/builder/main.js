// Does one job for `belljar`: JSON comes in on stdin and goes out on stdout. Packages are only
// data here; none of their code runs.
import { json } from "node:stream/consumers";

/** @typedef {{resolve: {spec: string, bin: string | null}}} Resolve */
/** @typedef {{bundle: {lock: LockFile, builtins: string[]}}} Bundle */
/** @typedef {{project: {entry: string, builtins: string[]}}} Project */
/** @typedef {Resolve | Bundle | Project} Job */

/** @param {Job} job */
async function run(job) {
  if ("project" in job) {
    const { bundleProject } = await import("./project.js");
    return bundleProject(job.project.entry, job.project.builtins);
  }
  if ("resolve" in job) {
    const { resolve } = await import("./resolve.js");
    return resolve(job.resolve.spec, job.resolve.bin);
  }
  const [{ download }, { bundle }] = await Promise.all([
    import("./download.js"),
    import("./bundle.js"),
  ]);
  const { lock, builtins } = job.bundle;
  return bundle(await download(lock), lock, builtins);
}

// Downloads and the bundler would keep the process alive.
try {
  const outcome = await run(/** @type {Job} */ (await json(process.stdin)));
  process.stdout.write(JSON.stringify(outcome), () => process.exit(0));
} catch (error) {
  process.stderr.write(error instanceof Error ? error.message : `${error}`, () => process.exit(1));
}
