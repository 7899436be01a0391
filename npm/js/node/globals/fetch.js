// fetch and its classes are undici's, as in Node. Only the dispatcher underneath is ours.
import { fetch, FormData, Headers, MessageEvent, Request, Response } from "undici/index.js";
import { failing } from "../errors.js";
import { expose } from "./expose.js";

expose({ fetch, FormData, Headers, MessageEvent, Request, Response });
expose({ WebSocket: failing("WebSocket") });
