// node:http
import { httpModule } from "../http/module.js";

export default httpModule("http:");
