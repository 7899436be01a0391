// What a call gave back.

import { denialCard } from "./denials.js";
import { h } from "./dom.js";
import { address } from "./route.js";
import { badge } from "./widgets.js";

/** @import { Block, Outcome } from "./api.js" */

/**
 * An image or a sound. Neither element runs a script, whatever the bytes are.
 * @param {string} type
 * @param {string} base64
 */
function media(type, base64) {
  const src = `data:${type};base64,${base64}`;
  if (/^image\/[\w.+-]+$/.test(type)) return h("img", { src, alt: `The result, as ${type}` });
  if (/^audio\/[\w.+-]+$/.test(type)) return h("audio", { src, controls: true });
  return h("pre", {}, `${type || "Binary data"}, in base64:\n${base64}`);
}

/**
 * A link is shown and never followed: its target is the tool's choice.
 * @param {Block} content
 * @returns {HTMLElement}
 */
function block({ text, data, mimeType, uri, resource }) {
  if (text !== undefined) return h("pre", { tabindex: "0" }, text);
  if (data !== undefined) return media(mimeType ?? "", data);
  const caption = h("figcaption", {}, "Resource ", h("code", {}, resource?.uri ?? uri));
  const inside = resource && block({ type: "resource", ...resource, data: resource.blob });
  return h("figure", {}, caption, inside);
}

/** @param {Outcome} outcome */
export function result({ failed, content, structured, trace_id, denials }) {
  const blocks = content.map(block);
  if (structured) blocks.push(block({ type: "text", text: structured }));
  return [
    h(
      "div",
      { class: "heading" },
      h("h2", {}, "Result"),
      failed ? badge("error", "bad") : badge("ok", "good"),
      h("a", { class: "end", href: address("traces", trace_id) }, "Open trace →"),
    ),
    ...(blocks.length ? blocks : [h("p", { class: "help" }, "The tool returned nothing.")]),
    ...denials.map((denial) => denialCard(denial)),
  ];
}
