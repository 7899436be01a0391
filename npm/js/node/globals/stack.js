// V8's stack traces: they begin with the error's name and message, and QuickJS's do not.
import { patch } from "./expose.js";

const native = /** @type {PropertyDescriptor} */ (
  Object.getOwnPropertyDescriptor(Error.prototype, "stack")
);
const capture = Error.captureStackTrace;

/** @param {object} error @param {unknown} frames Not text, if `prepareStackTrace` made them. */
const headed = (error, frames) =>
  typeof frames === "string" && /^( {4}at |$)/.test(frames)
    ? `${Error.prototype.toString.call(error)}\n${frames}`.trimEnd()
    : frames;

Object.defineProperty(Error.prototype, "stack", {
  get() {
    return headed(this, native.get?.call(this));
  },
  set(stack) {
    patch(this, { stack });
  },
});

/** @param {{ stack?: unknown }} target @param {Function} [above] */
function captureStackTrace(target, above) {
  capture(target, above ?? captureStackTrace);
  patch(target, { stack: headed(target, target.stack) });
}
patch(Error, { captureStackTrace });

// Call sites get the methods that depd and its kin call while they load.
const prepare = Error.prepareStackTrace;
Error.prepareStackTrace = (_, [site]) => Object.getPrototypeOf(site);
const callSite = /** @type {any} */ (new Error().stack);
Error.prepareStackTrace = prepare;
patch(callSite, {
  getThis: () => undefined,
  getTypeName: () => null,
  getMethodName: () => null,
  getEvalOrigin: () => undefined,
  isEval: () => false,
  isAsync: () => false,
  isToplevel: () => true,
  /** @this {NodeJS.CallSite} */
  toString() {
    const place = `${this.getFileName()}:${this.getLineNumber()}:${this.getColumnNumber()}`;
    return `${this.getFunctionName() ?? "<anonymous>"} (${place})`;
  },
});
