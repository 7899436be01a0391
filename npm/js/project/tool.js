// The tools that a project exports.
import { output, structured } from "./results.js";
import { isOptional, jsonSchema, parsed, wrapped } from "./schemas.js";

/** Of the shapes that the template's belljar.ts gives to tools, blocks and errors. */
const VERSION = 1;
const HINTS = /** @type {const} */ (["readOnly", "destructive", "idempotent", "openWorld"]);

/** @param {Record<string, any>} exports */
export function toolsOf(exports) {
  const marked = Object.entries(exports).filter(([, value]) => value?.belljar && value.run);
  if (!marked.length) throw "it exports no tool: write `export const NAME = tool({…})`";
  const tools = marked.map(([name, definition]) => {
    try {
      return new Tool(definition.name ?? name, definition);
    } catch (error) {
      throw `the tool ${name} cannot be offered: ${/** @type {Error} */ (error).message}`;
    }
  });
  const byName = new Map(tools.map((tool) => [tool.info.name, tool]));
  const twice = tools.find((tool) => byName.get(tool.info.name) !== tool);
  if (twice) throw `two of its tools are named ${twice.info.name}`;
  return byName;
}

class Tool {
  #definition;
  /** Whether its output schema is not an object's, which structured output must be. */
  #wraps = false;

  /** @param {string} name @param {Project.Definition} definition */
  constructor(name, definition) {
    const { belljar, title, description, input, output } = (this.#definition = definition);
    if (belljar !== VERSION) throw new Error("its belljar.ts needs a newer Belljar");
    if (!description) throw new Error("it needs a `description`, which is what the model reads");
    const takes = input ? jsonSchema(input, "input") : { type: "object", properties: {} };
    if (takes.type !== "object") throw new Error("its `input` must be a z.object({…})");
    let gives = output && jsonSchema(output, "output");
    if (output && gives && (gives.type !== "object" || isOptional(output))) {
      gives = wrapped(gives, output);
      this.#wraps = true;
    }
    const odd = HINTS.find((hint) => typeof (definition[hint] ?? false) !== "boolean");
    if (odd) throw new Error(`its \`${odd}\` must be true or false`);
    this.info = {
      name: `${name}`,
      title: title ? `${title}` : null,
      description: `${description}`,
      inputSchema: JSON.stringify({ additionalProperties: false, ...takes }),
      outputSchema: gives ? JSON.stringify(gives) : null,
      annotations: Object.fromEntries(HINTS.map((hint) => [hint, definition[hint] ?? null])),
    };
  }

  /** @param {unknown} given @param {object} host */
  async call(given, host) {
    const { input, output: schema } = this.#definition;
    const taken = input ? await parsed(input, given, "invalid_arguments") : given;
    const returned = await this.#definition.run(taken, host);
    if (!schema) return output(returned);
    const lead = "The tool's result breaks its output schema: ";
    const result = await parsed(schema, returned, "InvalidResult", lead);
    return structured(this.#wraps ? { result } : result);
  }
}
