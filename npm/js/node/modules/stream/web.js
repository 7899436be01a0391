// node:stream/web
export { webStreams as default } from "../../globals/web-streams.js";
