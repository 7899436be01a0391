// Prints Node's answers: `node print.js GROUP GIVEN`.
import { run } from "./run.js";

const answers = await run(process.argv[2], JSON.parse(process.argv[3]));
process.stdout.write(JSON.stringify(answers), () => process.exit());
