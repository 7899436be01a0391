// node:worker_threads. There is one thread, and channels within it.
import base from "unenv/node/worker_threads";
import { failingAll } from "../errors.js";

class Port extends EventTarget {
  /** @type {Port | undefined} */
  peer;
  /** @type {Callback | null} */
  onmessage = null;

  /** @param {unknown} message */
  postMessage(message) {
    const event = Object.assign(new Event("message"), { data: structuredClone(message) });
    const { peer } = this;
    setImmediate(() => {
      peer?.onmessage?.(event);
      peer?.dispatchEvent(event);
    });
  }
  /** @param {string} type @param {Callback} listener */
  on(type, listener) {
    this.addEventListener(type, (event) => listener(/** @type {any} */ (event).data));
    return this;
  }
  close() {
    if (this.peer) this.peer.peer = undefined;
    this.peer = undefined;
  }
  start() {}
  ref() {}
  unref() {}
}

class Channel {
  port1 = new Port();
  port2 = new Port();
  constructor() {
    this.port1.peer = this.port2;
    this.port2.peer = this.port1;
  }
}

export default {
  ...base,
  ...failingAll("worker_threads", ["Worker", "BroadcastChannel", "receiveMessageOnPort"]),
  MessageChannel: Channel,
  MessagePort: Port,
};
