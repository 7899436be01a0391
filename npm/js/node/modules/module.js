// node:module. The program is one bundle, so there is no loader to hook.
import { failing, failingAll } from "../errors.js";
import { builtinModules, createRequire, isBuiltin } from "../require.js";

const Module = failing("module.Module");

export default Object.assign(Module, failingAll("module", ["register", "registerHooks"]), {
  Module,
  builtinModules,
  createRequire,
  isBuiltin,
  enableCompileCache: () => ({ status: 0, message: "There is no compile cache" }),
  findSourceMap: () => undefined,
  syncBuiltinESMExports() {},
});
