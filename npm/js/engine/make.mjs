// Makes the engine, which is QuickJS with Node's interfaces loaded: `make.mjs WORLD OUTPUT`.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { componentize } from "componentize-qjs";
import { build } from "esbuild";
import { shimOptions } from "../node/build.mjs";

const here = import.meta.dirname;
const [world, output] = process.argv.slice(2);
const { outputFiles } = await build({
  ...shimOptions,
  entryPoints: [join(here, `${world}.js`)],
  write: false,
});
const { component } = await componentize({
  witPath: join(here, "wit"),
  world,
  jsSource: outputFiles[0].text,
  sync: true,
});
await writeFile(output, component);
