// The globals that are Node's own. The order of these imports lets each module find the last.
import "./process.js";
import "../stdio.js";
import "../fs/cwd.js";
import console from "node:console";
import { webcrypto } from "node:crypto";
import { MessageChannel, MessagePort } from "node:worker_threads";
import { expose } from "./expose.js";

expose({
  console,
  crypto: webcrypto,
  Crypto: webcrypto.constructor,
  CryptoKey: /** @type {any} */ (webcrypto).CryptoKey,
  MessageChannel,
  MessagePort,
  navigator: { userAgent: "Node.js/24", hardwareConcurrency: 1, language: "en-US" },
});
