// node:fs/promises
export { promises as default } from "../../fs/promises.js";
