// node:perf_hooks
import base from "unenv/node/perf_hooks";

export default { ...base, performance };
