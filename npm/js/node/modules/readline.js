// node:readline, for streams that are not terminals.
import EventEmitter, { on } from "node:events";
import { StringDecoder } from "node:string_decoder";

export class Interface extends EventEmitter {
  closed = false;
  #decoder = new StringDecoder();
  #partial = "";
  #afterReturn = false;
  /** @type {Callback | undefined} */
  #answer;

  /** @param {any} first The input, or options. @param {NodeJS.WritableStream} [second] */
  constructor(first, second) {
    super();
    const { input, output } = first.input ? first : { input: first, output: second };
    this.input = /** @type {import("node:stream").Readable} */ (input);
    this.output = output;
    this.input.on("data", this.#take).on("end", this.#end).on("error", this.#fail).resume();
  }

  /** @param {string | Buffer} chunk */
  #take = (chunk) => {
    let text = typeof chunk === "string" ? chunk : this.#decoder.write(chunk);
    // A CRLF may be split between two chunks.
    if (this.#afterReturn && text.startsWith("\n")) text = text.slice(1);
    this.#afterReturn = text.endsWith("\r");
    const lines = text.split(/\r\n|\n|\r/);
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? "";
    for (const line of lines) {
      const answer = this.#answer;
      this.#answer = undefined;
      if (answer) answer(line);
      else this.emit("line", line);
    }
  };
  #end = () => {
    if (this.#partial) this.emit("line", this.#partial);
    this.close();
  };
  /** @param {Error} error */
  #fail = (error) => this.emit("error", error);

  /** @param {string} query @param {any[]} rest The last is the callback. */
  question(query, ...rest) {
    this.output?.write(query);
    this.#answer = rest.at(-1);
  }
  pause() {
    this.input.pause();
    return this;
  }
  resume() {
    this.input.resume();
    return this;
  }
  close() {
    if (this.closed) return;
    this.closed = true;
    this.input.off("data", this.#take).off("end", this.#end).off("error", this.#fail).pause();
    this.emit("close");
  }
  async *[Symbol.asyncIterator]() {
    for await (const [line] of on(this, "line", { close: ["close"] })) yield line;
  }
}

const noTerminal = () => true;

export default {
  Interface,
  /** @param {ConstructorParameters<typeof Interface>} args */
  createInterface: (...args) => new Interface(...args),
  clearLine: noTerminal,
  clearScreenDown: noTerminal,
  cursorTo: noTerminal,
  moveCursor: noTerminal,
};
