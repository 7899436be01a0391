// Makes one call twice, declines and then approves, and prints what it saw.
// Arguments: the call as JSON, then those of `connect`.
import { connect } from "./typescript-connection.js";

const [call, ...connection] = process.argv.slice(2);
const actions = ["decline", "accept"];
const shown = [];
const client = await connect(connection, ({ params }) => {
  shown.push(params.message);
  return { action: actions.shift() };
});
const fails = async () => (await client.callTool(JSON.parse(call))).isError;
const failed = [await fails(), await fails()];
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), shown, failed }));
await client.close();
