// Weak references that behave on the shim's event loop.
import { kept } from "../loop/jobs.js";
import { expose } from "./expose.js";

/** QuickJS frees a target at once, where the standard keeps it until the task ends.
 * @template {object} T @extends {WeakRef<T>} */
class KeptRef extends WeakRef {
  /** @param {T} target */
  constructor(target) {
    super(target);
    kept.push(target);
  }
}

/** Never calls back, as the standard allows. QuickJS's own would fill a queue that nothing runs. */
class SilentRegistry {
  register() {}
  unregister() {
    return false;
  }
}

expose({ WeakRef: KeptRef, FinalizationRegistry: SilentRegistry });
