// Defines globals the way Node does.

/** @param {Record<string, unknown>} globals */
export function expose(globals) {
  for (const [name, value] of Object.entries(globals)) {
    // Bundling renames classes, and libraries tell them apart by name.
    if (typeof value === "function") Object.defineProperty(value, "name", { value: name });
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

/** Also tags each class's instances with its name. @param {Record<string, Function>} classes */
export function exposeClasses(classes) {
  for (const [value, { prototype }] of Object.entries(classes)) {
    Object.defineProperty(prototype, Symbol.toStringTag, { value, configurable: true });
  }
  expose(classes);
}

/**
 * Adds or replaces methods, hidden from `for in`.
 * @param {object} target
 * @param {object} methods
 */
export function patch(target, methods) {
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}
