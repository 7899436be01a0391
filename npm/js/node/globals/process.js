// `Buffer` and `process`, which most libraries expect while they load.
import { Buffer } from "node:buffer";
import process from "node:process";
import { expose } from "./expose.js";

expose({ Buffer, process });
