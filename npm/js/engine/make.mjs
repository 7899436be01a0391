// Makes the engine, which is QuickJS with Node's interfaces loaded, and writes it to the path given.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { componentize } from "componentize-qjs";
import { build } from "esbuild";
import { shimOptions } from "../node/build.mjs";

const here = import.meta.dirname;
const { outputFiles } = await build({
  ...shimOptions,
  entryPoints: [join(here, "bridge.js")],
  write: false,
});
const { component } = await componentize({
  witPath: join(here, "wit"),
  jsSource: outputFiles[0].text,
  sync: true,
});
await writeFile(process.argv[2], component);
