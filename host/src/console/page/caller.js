// A tool's form, and what the call gave back.

import { callTool } from "./api.js";
import { denialCard } from "./denials.js";
import { h } from "./dom.js";
import { jsonField, objectField } from "./fields.js";
import { address, badge } from "./widgets.js";

/** @import { Block, Outcome, Tool } from "./api.js" */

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
function result({ failed, content, structured, trace_id, denials }) {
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
    ...denials.map(denialCard),
  ];
}

/** @param {Tool} tool */
export function caller(tool) {
  const fields = objectField(tool.inputSchema);
  const json = jsonField(true);
  json.element.ariaLabel = "Arguments as JSON";
  const inputs = h("div", {}, fields.element);
  const asJson = h("input", { type: "checkbox" });
  let copied = "";
  asJson.addEventListener("change", () => {
    // JSON typed by hand is kept until the fields change.
    const filled = fields.read() ?? "";
    if (filled !== copied) json.write((copied = filled));
    inputs.replaceChildren(asJson.checked ? json.element : fields.element);
  });

  const submit = h("button", { class: "primary" }, "Call");
  const actions = h("div", { class: "actions" }, submit, h("label", {}, asJson, "Edit as JSON"));
  const form = h("form", { class: "card", "aria-label": "Arguments" }, inputs, actions);
  const output = h("section", { class: "card result", "aria-label": "Result", role: "status" });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // A disabled button would lose the keyboard's focus.
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    output.replaceChildren(h("p", { class: "help" }, "Calling…"));
    try {
      const body = (asJson.checked ? json : fields).read() ?? "{}";
      output.replaceChildren(...result(await callTool(tool.name, body)));
    } catch (error) {
      output.replaceChildren(h("pre", { class: "bad" }, /** @type {Error} */ (error).message));
    }
    submit.ariaDisabled = null;
    output.scrollIntoView({ block: "nearest" });
  });
  return h("div", { class: "stack" }, form, output);
}
