// undici, as packages import it. It is the one behind the global fetch, but for its user agent.
import undici from "undici/index.js";

/** @param {any} input @param {any} [init] */
function fetch(input, init) {
  const inner = init?.dispatcher ?? undici.getGlobalDispatcher();
  const dispatcher = {
    /** @param {any} options @param {unknown} handler */
    dispatch(options, handler) {
      if (options.headers["user-agent"] === "node") options.headers["user-agent"] = "undici";
      return inner.dispatch(options, handler);
    },
  };
  return undici.fetch(input, init instanceof Request ? init : { ...init, dispatcher });
}

export default { ...undici, fetch };
