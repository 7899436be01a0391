import { StringDecoder } from "node:string_decoder";
import { failure, TEXT } from "./support.js";

const ENCODINGS = ["utf8", "latin1", "ascii", "utf16le", "hex", "base64", "base64url"];

export const decoding = () =>
  ENCODINGS.map((name) => Buffer.from(`${TEXT}!`).toString(name, 1, 23));

export const encoding = () =>
  [
    ["\uD800 alone", "utf8"],
    ["é€", "latin1"],
    ["é€", "utf16le"],
    ["0aFFzz11", "hex"],
    ["abc", "hex"],
    ["YQ", "base64"],
    ["-_-_ \nYQ==", "base64"],
    ["+/8", "base64url"],
    ["", "base64"],
  ].map(([text, name]) => [Buffer.from(text, name), Buffer.from(text, name).length]);

export function buffers() {
  const buffer = Buffer.alloc(6, "ab");
  const written = [buffer.write("€€€", 1), buffer.write("ff", 5, "hex")];
  const part = buffer.subarray(1, 4);
  return [
    written,
    buffer,
    Buffer.isBuffer(part),
    `${part}`,
    Buffer.byteLength(TEXT),
    buffer.indexOf("€"),
  ];
}

export function splitCharacters() {
  const bytes = Buffer.from(`\uFEFF${TEXT}`);
  const [web, node] = [new TextDecoder(), new StringDecoder()];
  return [...bytes].map((byte) => [
    web.decode(Uint8Array.of(byte), { stream: true }),
    node.write(Buffer.of(byte)),
  ]);
}

export async function badBytes() {
  const bad = Uint8Array.of(0x61, 0xff, 0xe2, 0x82, 0xed, 0xa0, 0x80);
  return [
    new TextDecoder().decode(bad),
    await failure(() => new TextDecoder("utf-8", { fatal: true }).decode(bad)),
    new TextDecoder("utf-8", { fatal: true }).decode(Buffer.from("\uFFFD")),
    new TextDecoder("utf-16le").decode(Buffer.from(TEXT, "utf16le")),
    new TextDecoder("utf-16be").decode(Uint8Array.of(0xfe, 0xff, 0x20, 0xac, 0)),
    new TextDecoder("latin1").decode(Uint8Array.of(0xe9)),
    await failure(() => new TextDecoder("nonsense")),
    new TextEncoder().encodeInto("a😀", new Uint8Array(4)),
  ];
}

export async function blobs() {
  const file = new File(["é", new Blob([Uint8Array.of(33)])], "a.txt", { type: "Text/Plain" });
  return [
    file.size,
    file.type,
    file.name,
    await file.slice(2).text(),
    await new Response(file).text(),
  ];
}
