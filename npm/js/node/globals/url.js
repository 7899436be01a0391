// URL, URLSearchParams and structuredClone, from core-js.
import "core-js/modules/web.url.js";
import "core-js/modules/web.url.can-parse.js";
import "core-js/modules/web.url.parse.js";
import "core-js/modules/web.url.to-json.js";
import "core-js/modules/web.url-search-params.js";
import "core-js/modules/web.url-search-params.delete.js";
import "core-js/modules/web.url-search-params.has.js";
import "core-js/modules/web.url-search-params.size.js";
import "core-js/modules/web.structured-clone.js";
import { coded } from "../errors.js";
import { expose } from "./expose.js";

/** Fails with Node's message and code. */
class NodeUrl extends URL {
  /** @param {string | URL} input @param {string | URL} [base] */
  constructor(input, base) {
    try {
      super(input, base);
    } catch {
      throw Object.assign(coded("ERR_INVALID_URL", "Invalid URL", TypeError), { input });
    }
  }
  /** @param {string} input @param {string} [base] */
  static parse(input, base) {
    return NodeUrl.canParse(input, base) ? new NodeUrl(input, base) : null;
  }
}

expose({ URL: NodeUrl });
