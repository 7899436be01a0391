// Each entry of `tools` is a tool. Its descriptions are what the model reads.

/**
 * @typedef {Record<string, string | number | boolean>} Attributes Always exported.
 *
 * @typedef {object} Host
 * @property {Record<string, string | undefined>} env The manifest's `[env]`.
 * @property {<T>(name: string, attributes: Attributes, work: () => T | Promise<T>) => Promise<T>} span
 *   Runs `work` inside a span.
 *
 * @typedef {object} Tool
 * @property {string} description What it does and when to call it.
 * @property {Record<string, object>} [properties] A JSON Schema for each argument.
 * @property {string[]} [required] The arguments that may not be left out.
 * @property {(input: any, host: Host) => unknown} run
 *   Gets arguments that fit the schemas. Returns text, or any other value for structured output.
 */

/** Fails the call. */
export class ToolError extends Error {
  /**
   * @param {string} kind A fixed name that is always exported: put no data in it.
   * @param {string} message What happened and what would mend it.
   */
  constructor(kind, message) {
    super(message);
    this.name = kind;
  }
}

/** @type {Record<string, Tool>} */
export const tools = {
  greet: {
    description: "Greets someone by name.",
    properties: { name: { type: "string", description: "Who to greet." } },
    required: ["name"],
    async run({ name }, host) {
      return host.span("compose greeting", { "name.length": name.length }, () => `Hello, ${name}!`);
    },
  },

  whoami: {
    description: "Says which GitHub account the host's token belongs to.",
    async run(_input, host) {
      const api = host.env.API_URL ?? "https://api.github.com";
      const response = await fetch(`${api}/user`, { headers: { "user-agent": "{{name}}" } });
      if (response.status === 401) {
        throw new ToolError("BadToken", "GitHub refused the token: set GITHUB_TOKEN");
      }
      if (!response.ok) {
        throw new ToolError("UpstreamError", `GitHub answered with status ${response.status}`);
      }
      const { login } = await response.json();
      return { login };
    },
  },
};
