// Makes one call twice, declines and then approves, and prints whether each failed.
// Arguments: the call as JSON, then those of `connect`.
import { connect } from "./typescript-connection.js";

const [call, ...connection] = process.argv.slice(2);
const actions = ["decline", "accept"];
const client = await connect(connection, () => ({ action: actions.shift() }));
const failed = async () => (await client.callTool(JSON.parse(call))).isError;
console.log(JSON.stringify([await failed(), await failed()]));
await client.close();
