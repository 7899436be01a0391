// node:vm. There is one context.
import { failingAll } from "../errors.js";

const MISSING = ["Script", "compileFunction", "createContext", "runInContext", "runInNewContext"];

export default {
  ...failingAll("vm", MISSING),
  isContext: () => false,
  /** @param {string} code */
  runInThisContext: (code) => (0, eval)(code),
};
