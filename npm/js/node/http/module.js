// What node:http and node:https have in common.
import EventEmitter from "node:events";
import { METHODS, STATUS_CODES } from "unenv/dist/runtime/node/internal/http/constants.mjs";
import { Server } from "../modules/net.js";
import * as messages from "./messages.js";
import { ClientRequest } from "./request.js";

/** @param {"http:" | "https:"} protocol */
export function httpModule(protocol) {
  /**
   * Holds options and does nothing, since the host makes the connections. A function, because
   * older agents extend it with `call`.
   * @this {any}
   */
  function Agent(options = {}) {
    const agent = this instanceof Agent ? this : Object.create(Agent.prototype);
    agent.options = options;
    return Object.assign(agent, { protocol, sockets: {}, freeSockets: {}, requests: {} });
  }
  Object.setPrototypeOf(Agent.prototype, EventEmitter.prototype);
  Agent.prototype.destroy = () => {};

  /** @param {unknown[]} args */
  const request = (...args) => new ClientRequest(protocol, args);

  return {
    ...messages,
    METHODS,
    STATUS_CODES,
    maxHeaderSize: 16384,
    Agent,
    globalAgent: Agent(),
    ClientRequest,
    request,
    /** @param {unknown[]} args */
    get: (...args) => request(...args).end(),
    Server,
    ServerResponse: class ServerResponse extends messages.OutgoingMessage {},
    createServer: () => new Server(),
  };
}
