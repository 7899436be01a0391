// The engine's exports for a tool project: Belljar's own contract, in `wit/`.
import * as node from "../node/index.js";
import environment from "wasi:cli/environment@0.2.12";
import { failing } from "../node/errors.js";
import { jobs } from "../node/loop/jobs.js";
import { explain, failure, ownFrames, source } from "../project/failures.js";
import { hostFor } from "../project/host.js";
import { Questions } from "../project/questions.js";
import { toolsOf } from "../project/tool.js";

/**
 * @typedef {object} Bundle What the builder made of a project.
 * @property {(require: (id: string) => unknown) => Promise<void>} main Sets `__exports`.
 * @property {typeof source.lines} lines
 */

/** @type {ReturnType<typeof toolsOf>} */
let offered = new Map();
let awake = false;

process.exit = failing("process.exit");

/**
 * Runs the event loop until `work` has settled, something is thrown that nobody catches, or
 * `interrupted` holds.
 * @template T
 * @param {() => Promise<T>} work
 * @returns {T | undefined}
 */
function finish(work, interrupted = () => false) {
  /** @type {{ value: T } | { thrown: unknown } | undefined} */
  let outcome;
  const fail = (/** @type {unknown} */ thrown) => void (outcome ??= { thrown });
  jobs.onUncaught = jobs.onUnhandled = fail;
  work().then((value) => (outcome ??= { value }), fail);
  const done = () => Boolean(outcome) || interrupted();
  if (node.runLoop(done, () => true) !== "done") {
    throw new Error("it awaits a promise that nothing is left to settle");
  }
  if (outcome && "thrown" in outcome) throw outcome.thrown;
  return outcome?.value;
}

/** A variable that the author's top-level code reads would be missing for good. */
const NO_VARIABLES = new Proxy(process.env, {
  get(env, name) {
    // The top-level code may have kept this object, for `run` to read.
    if (awake) return Reflect.get(env, name);
    const [, reader] = new Error().stack?.split("\n    at ").slice(1) ?? [];
    if (typeof name !== "string" || name in env || !ownFrames(`at ${reader}`).length) {
      return Reflect.get(env, name);
    }
    throw new Error(`process.env.${name} is not set during the build: read it inside \`run\``);
  },
});

/** @param {string} script */
export function wizerStart(script) {
  const { env } = process;
  try {
    node.resume();
    /** @type {Bundle} */
    const { main, lines } = (0, eval)(script);
    source.lines = lines;
    process.env = NO_VARIABLES;
    finish(() => main(Reflect.get(globalThis, "__builtin")));
    offered = toolsOf(Reflect.get(globalThis, "__exports"));
  } catch (thrown) {
    return explain(thrown).message;
  }
  process.env = env;
  node.suspend();
  Reflect.get(globalThis, "__cqjs").runGc();
  return null;
}

export const tools = {
  describe: () => [...offered.values()].map((tool) => tool.info),

  /** What it throws is the contract's `error`. @param {string} name @param {string} input */
  call(name, input) {
    const tool = offered.get(name);
    if (!tool) throw { tag: "not-found" };
    if (!awake) node.resume(Object.fromEntries(environment.getEnvironment()));
    awake = true;
    const questions = new Questions();
    let output;
    try {
      const work = () => tool.call(JSON.parse(input), hostFor(questions));
      output = finish(work, () => questions.open.length > 0);
    } catch (thrown) {
      throw failure(thrown);
    }
    if (!output) throw { tag: "input-required", val: questions.forNextRound() };
    return output;
  },
};
