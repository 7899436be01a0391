// node:readline/promises
import { Interface as Callbacks } from "../readline.js";

class Interface extends Callbacks {
  /** @param {string} query */
  question(query) {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

export default {
  Interface,
  /** @param {ConstructorParameters<typeof Interface>} args */
  createInterface: (...args) => new Interface(...args),
};
