// What a bundle mentions, to help a person write its grants. A package can hide any of it.
import { packageOf } from "./sources.js";

const MAX_HINTS = 100;
const HOST = /["'`]https?:\/\/((?:[a-z0-9-]+\.)+[a-z]{2,})(?=[/:"'`$?])/g;
/** A member of `env`, or a quoted name of the kind that a helper function would look up there. */
const VARIABLE =
  /(?:\benv(?:\??\.|\[["'])|\(["'](?=\w+_(?:KEY|TOKEN|SECRET|URL)["']))([A-Z][A-Z0-9_]{2,})\b/g;
/** These name standards and documentation, in nearly every bundle. */
const NO_SERVICE = /(^|\.)(json-schema\.org|w3\.org|whatwg\.org|ietf\.org|example\.(com|org|net))$/;

/**
 * The server's own code says the most, so its dependencies come after it.
 * @param {Map<string, string>} sources
 * @param {string} bin
 */
export function hints(sources, bin) {
  const isOwn = (/** @type {string} */ path) => packageOf(path) === packageOf(bin);
  const groups = [true, false].map((own) => [...sources].filter(([path]) => isOwn(path) === own));
  /** @param {RegExp} pattern */
  const mentions = (pattern) => {
    const found = groups.flatMap((group) =>
      group.flatMap(([, text]) => [...text.matchAll(pattern)].map((match) => match[1])).sort(),
    );
    return [...new Set(found)].filter((it) => !NO_SERVICE.test(it)).slice(0, MAX_HINTS);
  };
  return { hosts: mentions(HOST), variables: mentions(VARIABLE) };
}

/**
 * Whether the code could answer an MCP client.
 * @param {Map<string, string>} sources
 */
export function speaksMcp(sources) {
  return [...sources.values()].some((text) =>
    /["'`](tools|prompts|resources)\/list["'`]/.test(text),
  );
}
