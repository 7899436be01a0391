import assert from "node:assert";
import channels from "node:diagnostics_channel";
import { createRequire } from "node:module";
import { isIP } from "node:net";
import os from "node:os";
import path from "node:path";
import querystring from "node:querystring";
import url from "node:url";
import util from "node:util";
import { failure } from "./support.js";

export const paths = () => [
  path.join("/a", "../b", "c\\d"),
  path.relative("/a/b", "/a/c/d"),
  path.parse("/a/b.tar.gz"),
  path.posix.normalize("a//b/./"),
];

export async function urls() {
  const parsed = new URL("../ü?q=a b#top", "https://user@Example.com:443/a/b/c");
  parsed.searchParams.append("list", "1,2&3");
  return [
    parsed.href,
    JSON.stringify(parsed),
    await failure(() => new URL("no scheme"), ["name", "code", "message"]),
    URL.canParse("/a", "http://b"),
    url.fileURLToPath(url.pathToFileURL("/a b/#c")),
    url.parse("http://a:8/b?c=d", true).query.c,
    querystring.stringify({ a: [1, 2], "b c": "é" }),
    ["1.2.3.4", "1.2.3.256", "::1", "::ffff:1.2.3.4", "1::2::3"].map(isIP),
  ];
}

export const formatting = () => [
  util.format("%s %d %j %o", "a", 1.5, { b: 1 }, [1], new Map([[1, { deep: new Set([2n]) }]])),
  util.inspect({ a: { b: { c: { d: 1 } } }, when: new Date(0), bytes: Buffer.from("a") }),
  util.stripVTControlCharacters("\x1b[31mred\x1b[0m"),
];

export function stacks() {
  const plain = { name: "Plain", message: "too" };
  Error.captureStackTrace(plain);
  const error = new TypeError("in words");
  error.stack += "";
  const first = (text) => text.split("\n")[0];
  return [first(error.stack), first(plain.stack), first(util.inspect(error)), Object.keys(error)];
}

export function types() {
  const values = [
    new Date(),
    /a/,
    new Map(),
    Promise.resolve(),
    Buffer.of(),
    new Error(),
    Object(1),
    1,
  ];
  const checks = [
    "Date",
    "RegExp",
    "Map",
    "Promise",
    "Uint8Array",
    "NativeError",
    "BoxedPrimitive",
  ];
  return checks.map((check) => values.findIndex(util.types[`is${check}`]));
}

export const comparing = async () => [
  util.isDeepStrictEqual({ a: [new Set([1])] }, { a: [new Set([1])] }),
  util.isDeepStrictEqual({ a: 1 }, { a: "1" }),
  util.isDeepStrictEqual(new Map([[1, 2]]), new Map([[1, 3]])),
  await failure(() => assert.strictEqual(1, 2)),
  structuredClone({ when: new Date(0), map: new Map([[1, [2]]]) }).map.get(1),
];

export const commandLines = () =>
  util.parseArgs({
    args: ["-v", "--name=a", "rest"],
    options: { verbose: { type: "boolean", short: "v" }, name: { type: "string" } },
    allowPositionals: true,
  });

export const odds = async () => [
  path.format({ name: "a", ext: "txt" }),
  path.format({ name: "a", ext: ".txt" }),
  path.format({ name: "a" }),
  os.cpus().length > 0,
  await new Blob(["\uFEFFid"]).text(),
];

export async function requiring() {
  const require = createRequire(import.meta.url);
  process.env.COUNT = 1;
  return [
    require("../package.json").type,
    require("node:path") === path,
    await failure(() => require("./absent.json")),
    process.env.COUNT,
    String(process),
  ];
}

export function tracing() {
  const seen = [];
  const channel = channels.tracingChannel("case");
  channel.subscribe({ start: () => seen.push("start"), end: ({ result }) => seen.push(result) });
  return [channel.traceSync(() => 7, {}), seen];
}
