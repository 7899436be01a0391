// node:path/posix
export { default } from "../path.js";
