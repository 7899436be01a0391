// The server that the sandbox runs: the cases, and what only a sandbox does.
import fs from "node:fs";
import { serve, text } from "@own/mini";
import { failure } from "./cases/support.js";
import { limits } from "./limits.js";
import { run } from "./run.js";

// Start-up draws from each, so that its snapshot holds whatever state they have.
const draw = () => [Math.random(), crypto.randomUUID()];
draw();

// Each of these begins before the snapshot, and ends after it.
const early = fs.openSync("/tmp/early", "w");
fs.writeSync(early, "before");
const late = new Promise((resolve) => setTimeout(resolve, 2000, "timer"));
const startedAt = performance.now();

serve({
  async carried() {
    fs.writeSync(early, " and after");
    return text([fs.readFileSync("/tmp/early", "utf8"), await late, performance.now() > startedAt]);
  },
  run: async ({ group, given }) => text(await run(group, given)),
  limit: async ({ name, given }) => text(await failure(() => limits[name](given), ["message"])),
  draw: () => text(draw()),
  exit() {
    process.on("exit", (code) => console.error(`leaving with ${code}`));
    try {
      process.exit(3);
    } catch {
      fs.writeFileSync("/data/after-exit", "");
      return text("carried on");
    }
  },
  crash: () => new Promise(() => setTimeout(() => null.field)),
});
