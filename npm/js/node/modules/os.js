// node:os. It describes the sandbox, and nothing of the machine.
import process from "node:process";
import base from "unenv/node/os";
import { SCRATCH } from "../fs/memory.js";

const homedir = () => process.env.HOME || SCRATCH;

export default {
  ...base,
  homedir,
  tmpdir: () => process.env.TMPDIR || SCRATCH,
  hostname: () => "belljar",
  arch: () => process.arch,
  machine: () => "x86_64",
  release: () => "0.0.0",
  availableParallelism: () => 1,
  cpus: () => /** @type {any} */ (base).cpus().slice(0, 1),
  networkInterfaces: () => ({}),
  uptime: process.uptime,
  userInfo: () => ({ uid: 1000, gid: 1000, username: "belljar", homedir: homedir(), shell: null }),
};
