import { createInterface } from "node:readline";
import { PassThrough, Readable, Transform, Writable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { failure, TEXT } from "./support.js";

export async function piping() {
  const upper = new Transform({
    transform: (chunk, _, done) => done(null, `${chunk}`.toUpperCase()),
  });
  const broken = new Writable({ write: (_, __, done) => done(new RangeError("full")) });
  return [
    await pipeline(Readable.from(["a", "b"]), upper, new PassThrough(), text),
    await failure(() => pipeline(Readable.from(["a"]), broken)),
  ];
}

export async function webStreams() {
  const bytes = Readable.from([...Buffer.from(TEXT)].map((byte) => Buffer.of(byte)));
  const decoded = Readable.toWeb(bytes).pipeThrough(new TextDecoderStream());
  return text(Readable.fromWeb(decoded.pipeThrough(new TextEncoderStream())));
}

export const lines = () =>
  Array.fromAsync(
    createInterface({ input: Readable.from(["a\r", "\nb\n\nc", "d"]), crlfDelay: Infinity }),
  );

export async function compression() {
  const long = TEXT.repeat(4000);
  const packed = await buffer(Readable.from([long, "end"]).pipe(zlib.createGzip()));
  return [
    (await text(
      Readable.from([packed.subarray(0, 9), packed.subarray(9)]).pipe(zlib.createUnzip()),
    )) === `${long}end`,
    `${zlib.inflateRawSync(await promisify(zlib.deflateRaw)(TEXT))}`,
    `${zlib.inflateSync(Buffer.from("eJxLTEoGAAJNASc=", "base64"))}`,
    `${zlib.gunzipSync(Buffer.concat([zlib.gzipSync("one"), zlib.gzipSync("two")]))}`,
    await failure(() => zlib.gunzipSync(packed.subarray(0, 40)), ["code", "message"]),
    await failure(() => zlib.gunzipSync("not gzip"), ["code", "message"]),
    await failure(() => zlib.gunzipSync(packed, { maxOutputLength: 100 })),
  ];
}
