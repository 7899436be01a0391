// The files that a server may read from beside its code.
import { isUtf8 } from "node:buffer";
import { packageOf } from "./sources.js";

/** They take up each instance's memory. The smallest go in first. */
const MAX_BYTES = 16 << 20;
const MAX_BINARY_BYTES = 256 << 10;
const CODE = /\.([cm]?[jt]sx?|map|node|tsbuildinfo)$|\/package-lock\.json$/i;
/** From a package's root. Deeper down, such a name may be data. */
const NOTICE = /^\/(change(log|s)|history|licen[cs]e)(-\w+)?(\.(md|txt))?$/i;
const READS_ITS_FOLDER = [/__dirname|import\.meta/, /readFile|readdir|createRequire/];

/**
 * An expression for an object that has the contents of each path.
 * @param {Tree} tree
 * @param {Map<string, string>} sources
 * @param {string} bin
 */
export function assets(tree, sources, bin) {
  const readers = new Set([packageOf(bin)]);
  for (const [path, text] of sources) {
    if (READS_ITS_FOLDER.every((sign) => sign.test(text))) readers.add(packageOf(path));
  }
  const wanted = [...tree].filter(([path]) => {
    const root = packageOf(path);
    return readers.has(root) && !CODE.test(path) && !NOTICE.test(path.slice(root.length));
  });
  wanted.sort(([, a], [, b]) => a.length - b.length);

  const entries = [`${JSON.stringify(bin)}:""`];
  let room = MAX_BYTES;
  for (const [path, bytes] of wanted) {
    const text = isUtf8(bytes);
    if (path === bin || (!text && bytes.length > MAX_BINARY_BYTES)) continue;
    if ((room -= bytes.length) < 0) break;
    const value = text
      ? JSON.stringify(`${bytes}`)
      : `Buffer.from("${bytes.toString("base64")}","base64")`;
    entries.push(`${JSON.stringify(path)}:${value}`);
  }
  return `{${entries.join(",")}}`;
}
