// node:v8. The engine is not V8.
import base from "unenv/node/v8";
import { failingAll } from "../errors.js";

export default {
  ...failingAll("v8", Object.keys(base)),
  startupSnapshot: { isBuildingSnapshot: () => false },
};
