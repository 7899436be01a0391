// Errors shaped like Node's, and the one for what a sandbox cannot do.

/**
 * @param {string} code
 * @param {string} message
 * @param {ErrorConstructor} kind
 */
export const coded = (code, message, kind = Error) => Object.assign(new kind(message), { code });

/** @param {string} name @param {string} expected */
export const wrongType = (name, expected) =>
  coded("ERR_INVALID_ARG_TYPE", `The "${name}" argument must be ${expected}`, TypeError);

/** @param {unknown} cause */
export const aborted = (cause) =>
  Object.assign(coded("ABORT_ERR", "The operation was aborted"), { name: "AbortError", cause });

/** @param {string} feature */
export const unsupported = (feature) =>
  coded("ERR_NOT_SUPPORTED", `${feature} is not available in Belljar's sandbox`);

/** A function or class that fails when used, and not when loaded. @param {string} feature */
export const failing = (feature) =>
  function () {
    throw unsupported(feature);
  };

/** `failing` members of `owner`. @param {string} owner @param {string[]} names */
export const failingAll = (owner, names) =>
  Object.fromEntries(names.map((name) => [name, failing(`${owner}.${name}`)]));
