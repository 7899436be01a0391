// node:process. Its streams are added by stdio.js, and the ways it ends by exit.js.
import EventEmitter from "node:events";
import { failingAll } from "../errors.js";
import { now } from "../loop/clock.js";
import { nextTick } from "../loop/jobs.js";

const VERSION = "24.0.0";

/** @type {{ getMemoryUsage(): { mallocSize: number, memoryUsedSize: number } }} */
const engine = /** @type {any} */ (globalThis).__cqjs;

function memoryUsage() {
  const { mallocSize: rss, memoryUsedSize: heapUsed } = engine.getMemoryUsage();
  return { rss, heapTotal: rss, heapUsed, external: 0, arrayBuffers: 0 };
}

function hrtime([seconds, nanoseconds] = [0, 0]) {
  const passed = Math.round(now() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(passed / 1e9), passed % 1e9];
}

/** Turns whatever is assigned into text, as Node's does. */
const env = new Proxy(/** @type {Record<string, string>} */ ({}), {
  set: (variables, name, value) => Reflect.set(variables, name, String(value)),
});

const process = Object.assign(new EventEmitter(), {
  ...failingAll("process", ["abort", "binding", "cpuUsage", "dlopen", "kill", "resourceUsage"]),
  [Symbol.toStringTag]: "process",
  env,
  argv: ["/usr/bin/node"],
  argv0: "node",
  execArgv: [],
  execPath: "/usr/bin/node",
  title: "node",
  pid: 1,
  ppid: 0,
  // Packages refuse platforms that they do not know, and paths here are Linux's.
  platform: "linux",
  arch: "x64",
  version: `v${VERSION}`,
  versions: { node: VERSION },
  release: { name: "node" },
  features: {},
  config: { variables: {} },
  allowedNodeEnvironmentFlags: new Set(),
  umask: () => 0o22,
  getuid: () => 1000,
  geteuid: () => 1000,
  getgid: () => 1000,
  getegid: () => 1000,
  uptime: () => now() / 1000,
  hrtime: Object.assign(hrtime, { bigint: () => BigInt(Math.round(now() * 1e6)) }),
  memoryUsage: Object.assign(memoryUsage, { rss: () => memoryUsage().rss }),
  nextTick,
  setSourceMapsEnabled() {},
  /** @param {string | Error} warning @param {any} [type] Its name, or options. */
  emitWarning(warning, type) {
    const name = (typeof type === "string" ? type : type?.type) ?? "Warning";
    const error = warning instanceof Error ? warning : Object.assign(new Error(warning), { name });
    nextTick(() => {
      console.error(`(node:1) ${error.name}: ${error.message}`);
      process.emit("warning", error);
    });
  },
});

export default process;
