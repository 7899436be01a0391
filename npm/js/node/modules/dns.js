// node:dns. The host resolves the names in requests, so the settings have nothing to tune.
import base from "unenv/node/dns";

export default { ...base, setDefaultResultOrder() {} };
