// node:https
import { httpModule } from "../http/module.js";

export default httpModule("https:");
