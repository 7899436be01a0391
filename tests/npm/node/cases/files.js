// Each case runs in a mount and in the scratch folder.
import fs from "node:fs";
import promises from "node:fs/promises";
import { tmpdir } from "node:os";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { failure, TEXT } from "./support.js";

async function inside(parent, work) {
  const folder = fs.mkdtempSync(`${parent}/case-`);
  try {
    const found = JSON.stringify(await work((name) => `${folder}/${name}`));
    return JSON.parse(found.replaceAll(folder, "."));
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

const everywhere = (work) => async (given) => [
  await inside(given.folder, work),
  await inside(tmpdir(), work),
];

export const options = everywhere(async (at) => {
  fs.writeFileSync(at("a"), "old");
  fs.appendFileSync(at("a"), "new", { flag: undefined });
  fs.utimesSync(at("a"), 1000, 2000);
  fs.cpSync(at("a"), at("b"), { preserveTimestamps: true });
  const file = await promises.open(at("b"));
  const found = [fs.statSync(at("b"), { bigint: true }), await file.stat({ bigint: true })];
  await file.close();
  return [fs.readFileSync(at("b"), "utf8"), found.map((it) => [it.size === 6n, `${it.mtimeNs}`])];
});

export const wholeFiles = everywhere(async (at) => {
  await promises.writeFile(at("a"), "longer than what replaces it, by some way");
  await promisify(fs.writeFile)(at("a"), TEXT);
  fs.appendFileSync(at("a"), "2121", "hex");
  fs.copyFileSync(at("a"), at("b"));
  fs.truncateSync(at("b"), 3);
  fs.utimesSync(at("b"), 1000, new Date(2_000_000));
  fs.writeFileSync(at("big"), Buffer.alloc(300_000, "abc"));
  const stats = await promises.stat(at("b"));
  return [
    await promises.readFile(new URL(`file://${at("a")}`), "utf8"),
    [stats.size, stats.isFile(), stats.isDirectory(), stats.mtime],
    fs.readFileSync(at("big")).equals(Buffer.alloc(300_000, "abc")),
  ];
});

export const folders = everywhere(async (at) => {
  const made = [1, 2].map(() => fs.mkdirSync(at("a/b/c"), { recursive: true }));
  fs.writeFileSync(at("a/b/file"), "");
  fs.cpSync(at("a"), at("copy"), { recursive: true });
  await promises.rename(at("a/b"), at("moved"));
  const entries = await promises.readdir(at("moved"), { withFileTypes: true });
  return [
    made,
    fs.readdirSync(at(""), { recursive: true }).sort(),
    entries.map((entry) => [entry.name, entry.parentPath, entry.isDirectory()]),
    (await Array.fromAsync(await promises.opendir(at("moved")))).length,
    (await Array.fromAsync(await promisify(fs.opendir)(at("copy"))))[0].name,
    fs.existsSync(at("a/b")),
  ];
});

export const descriptors = everywhere(async (at) => {
  const file = await promises.open(at("a"), "w+");
  await file.write("0123456789");
  await file.write(Buffer.from("-ab-"), 1, 2, 4);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(8), 1, 7, 5);
  await file.close();
  const fd = fs.openSync(at("a"), fs.constants.O_RDONLY);
  const counts = [4, 4, 4, 4].map((size) => fs.readSync(fd, Buffer.alloc(size)));
  const refused = await failure(() => fs.writeSync(fd, "x"));
  fs.closeSync(fd);
  return [buffer, bytesRead, counts, refused, await failure(() => fs.fstatSync(fd))];
});

export const streams = everywhere(async (at) => {
  await pipeline(Readable.from(["one ", "two"]), fs.createWriteStream(at("a")));
  await pipeline(Readable.from([" three"]), fs.createWriteStream(at("a"), { flags: "a" }));
  return [
    await text(fs.createReadStream(at("a"), { start: 4, end: 9, highWaterMark: 4 })),
    await failure(() => text(fs.createReadStream(at("absent")))),
  ];
});

export const errors = everywhere((at) => {
  fs.mkdirSync(at("full"));
  fs.writeFileSync(at("full/file"), "");
  const attempts = [
    () => fs.readFileSync(at("absent")),
    () => fs.readFileSync(at("full")),
    () => fs.writeFileSync(at("full"), ""),
    () => fs.writeFileSync(at("absent/file"), ""),
    () => fs.writeFileSync(at("full/file"), "", { flag: "wx" }),
    () => fs.mkdirSync(at("full")),
    () => fs.rmdirSync(at("full")),
    () => fs.readdirSync(at("full/file")),
    () => promises.access(at("absent")),
    () => promises.rename(at("absent"), at("other")),
    () => fs.statSync(at("absent"), { throwIfNoEntry: false }),
  ];
  return Promise.all(
    attempts.map((each) => failure(each, ["message", "code", "errno", "syscall"])),
  );
});

export const links = ({ folder }) =>
  inside(folder, async (at) => {
    fs.mkdirSync(at("real"));
    fs.writeFileSync(at("real/file"), "found");
    fs.symlinkSync("real", at("link"));
    fs.symlinkSync("loop", at("loop"));
    return [
      fs.realpathSync(at("link/file")),
      fs.readlinkSync(at("link")),
      [fs.lstatSync(at("link")).isSymbolicLink(), fs.statSync(at("link")).isDirectory()],
      await failure(() => promises.realpath(at("loop"))),
    ];
  });
