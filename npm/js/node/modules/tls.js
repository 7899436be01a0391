// node:tls. The host speaks TLS, for HTTP requests only.
import base from "unenv/node/tls";
import net, { Server, Socket } from "./net.js";

export default {
  ...base,
  TLSSocket: class TLSSocket extends Socket {},
  Server,
  connect: net.connect,
  createServer: net.createServer,
};
