// Stands in for unenv's helpers, so that what it lacks fails in this project's words.
import { failing } from "./errors.js";

export { unsupported as createNotImplementedError } from "./errors.js";
export { failing as notImplemented, failing as notImplementedClass };
export { failing as notImplementedAsync };
