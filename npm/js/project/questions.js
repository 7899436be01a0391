// One call's questions for the client. A question with no answer yet ends the round: the host asks,
// and runs the tool again from the top.
import client from "belljar:tool/client@0.1.0";
import { toolError } from "./failures.js";
import { toJson } from "./results.js";
import { jsonSchema, parsed } from "./schemas.js";

/** @param {string} what */
const malformed = (what) => toolError("invalid_arguments", `the client's answer must have ${what}`);

export class Questions {
  /** @type {{ key: string, kind: string, params: string }[]} */
  open = [];
  /** @type {Map<string, any> | undefined} */
  #recalled;

  /** The host has only the last round's, so the earlier ones travel in the state. */
  get #answers() {
    if (this.#recalled) return this.#recalled;
    const { answers = [], asked = [] } = JSON.parse(client.state() ?? "{}");
    this.#recalled = new Map(answers);
    for (const key of asked) this.#fetch(key);
    return this.#recalled;
  }

  /** @param {string} key */
  #fetch(key) {
    const reply = this.#answers.has(key) ? null : client.answer(key);
    if (reply) this.#answers.set(key, JSON.parse(reply));
  }

  /** @param {string} key @param {string} kind @param {object} params @returns {Promise<any>} */
  #ask(key, kind, params) {
    this.#fetch(key);
    if (this.#answers.has(key)) return Promise.resolve(this.#answers.get(key));
    if (!this.open.some((it) => it.key === key)) {
      this.open.push({ key, kind, params: toJson(params) });
    }
    // It never settles, so that no `catch` can take the question for a failure.
    return new Promise(() => {});
  }

  forNextRound() {
    const state = toJson({ answers: [...this.#answers], asked: this.open.map((it) => it.key) });
    return { requests: this.open, state };
  }

  /** @param {string} key @param {string} message @param {Project.Schema} [form] */
  async elicit(key, message, form) {
    const { properties = {}, required } = form ? jsonSchema(form, "input") : {};
    const requestedSchema = { type: "object", properties, required };
    const { action, content } = await this.#ask(key, "elicitation", { message, requestedSchema });
    if (action === "decline" || action === "cancel") return { action };
    if (action !== "accept") throw malformed("an `action` of accept, decline or cancel");
    const lead = "the client's answer does not fit the form: ";
    const filled = form ? await parsed(form, content ?? {}, "invalid_arguments", lead) : {};
    return { action, content: filled };
  }

  /** @param {string} key @param {string} text @param {number} maxTokens */
  async sample(key, text, maxTokens) {
    const messages = [{ role: "user", content: { type: "text", text } }];
    const { content } = await this.#ask(key, "sampling", { messages, maxTokens });
    const texts = [content].flat().filter((block) => typeof block?.text === "string");
    if (!texts.length) throw malformed("text in `content`");
    return texts.map((block) => block.text).join("");
  }

  /** @param {string} key */
  async roots(key) {
    const { roots } = await this.#ask(key, "roots", {});
    if (!Array.isArray(roots)) throw malformed("a list of `roots`");
    return roots;
  }
}
