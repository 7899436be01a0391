// What cannot work in the sandbox. Each must fail, and none may hang.
import { exec, execSync, spawn } from "node:child_process";
import crypto from "node:crypto";
import dns from "node:dns/promises";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import tls from "node:tls";
import { promisify } from "node:util";
import vm from "node:vm";
import { Worker } from "node:worker_threads";
import zlib from "node:zlib";
import addon from "./addon.cjs";

const address = (url) => ({ host: "127.0.0.1", port: new URL(url).port });

export const limits = {
  spawn: () => once(spawn("true"), "exit"),
  exec: () => promisify(exec)("true --token secret"),
  execSync: () => execSync("true"),
  socket: ({ url }) => once(net.connect(address(url)), "connect"),
  tls: ({ url }) => once(tls.connect(address(url)), "secureConnect"),
  listen: () => once(http.createServer().listen(0, "127.0.0.1"), "listening"),
  webSocket: ({ url }) => new WebSocket(url),
  http2: ({ url }) => http2.connect(url),
  dns: () => dns.lookup("localhost"),
  addon: () => addon.greet(),
  worker: () => new Worker("", { eval: true }),
  context: () => vm.runInNewContext("1"),
  evalAsync: () => new Function("return (async () => 1)()")(),
  webAssembly: () => new WebAssembly.Module(new Uint8Array()),
  brotli: () => zlib.brotliCompressSync("a"),
  rsaKeys: () => crypto.generateKeyPairSync("rsa", { modulusLength: 2048 }),
  locale: () => (1).toLocaleString("de-DE"),
  sorting: () => "ä".localeCompare("z", "sv"),
  shortTag: () =>
    crypto.createCipheriv("aes-128-gcm", Buffer.alloc(16), Buffer.alloc(12), { authTagLength: 12 }),
  asyncFilter: () => fs.promises.cp("/tmp/a", "/tmp/b", { filter: async () => false }),
  timeZone: () => new Date().toLocaleString("en-US", { timeZone: "Asia/Tokyo" }),
  watch: ({ folder }) => fs.watch(folder),
  ownFiles: () => fs.writeFileSync(new URL("package.json", import.meta.url), ""),
  unmounted: () => fs.mkdirSync("/var/data", { recursive: true }),
};
