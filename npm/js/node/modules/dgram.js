// node:dgram
import { failingAll } from "../errors.js";

export default failingAll("dgram", ["Socket", "createSocket"]);
