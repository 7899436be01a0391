// node:net. Sockets and servers can be made, and fail with an event when they are opened.
import EventEmitter from "node:events";
import { Duplex } from "node:stream";
import { failing, unsupported } from "../errors.js";

export class Socket extends Duplex {
  connect() {
    return this.destroy(unsupported("Opening a socket (only HTTP requests leave it)"));
  }
  _read() {}
  _write() {
    this.connect();
  }
  address() {
    return {};
  }
}

export class Server extends EventEmitter {
  listening = false;
  listen() {
    process.nextTick(() => this.emit("error", unsupported("Listening on a port")));
    return this;
  }
  /** @param {Callback} [done] */
  close(done) {
    if (done) process.nextTick(done);
    return this;
  }
  address() {
    return null;
  }
}

for (const name of ["ref", "unref", "setTimeout", "setNoDelay", "setKeepAlive"]) {
  for (const { prototype } of [Socket, Server]) {
    Object.assign(prototype, {
      [name]() {
        return this;
      },
    });
  }
}

const OCTET = String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;
const IPV4 = RegExp(`^(${OCTET}\\.){3}${OCTET}$`);

/** @param {string} text */
const isIPv4 = (text) => IPV4.test(text);
/** @param {string} text */
const isIPv6 = (text) =>
  /^[\da-f:.]+(%[\w.:-]+)?$/i.test(text) && URL.canParse(`http://[${text.split("%")[0]}]`);

const connect = () => new Socket().connect();

export default {
  Socket,
  Stream: Socket,
  Server,
  connect,
  createConnection: connect,
  createServer: () => new Server(),
  isIPv4,
  isIPv6,
  /** @param {string} text */
  isIP: (text) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0),
  BlockList: class {
    addAddress() {}
    addRange() {}
    addSubnet() {}
    check = failing("net.BlockList");
  },
  // The host makes the connections, so these have nothing to tune.
  setDefaultAutoSelectFamily() {},
  setDefaultAutoSelectFamilyAttemptTimeout() {},
};
