// Runs one file of cases. Node and the sandbox must give the same answers.
import * as crypto from "./cases/crypto.js";
import * as files from "./cases/files.js";
import * as library from "./cases/library.js";
import * as locale from "./cases/locale.js";
import * as loop from "./cases/loop.js";
import * as requests from "./cases/requests.js";
import * as streams from "./cases/streams.js";
import * as text from "./cases/text.js";
import * as undici from "./cases/undici.js";

const GROUPS = { crypto, files, library, locale, loop, requests, streams, text, undici };

export async function run(group, given) {
  const answers = {};
  for (const [name, work] of Object.entries(GROUPS[group])) answers[name] = await work(given);
  return answers;
}
