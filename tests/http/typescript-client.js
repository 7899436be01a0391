// Uses a server through the official TypeScript client, and prints what it saw.
// Arguments: the era, then a URL and a token, or a command and its arguments.
import { connect } from "./typescript-connection.js";

const client = await connect(process.argv.slice(2), () => ({
  action: "accept",
  content: { name: "Ada", color: "green" },
}));

const progress = [];
const onprogress = (report) => progress.push(report.progress);
await client.callTool({ name: "test_tool_with_progress" }, { onprogress });
const call = (name, args = {}) => client.callTool({ name, arguments: args });
const seen = {
  revision: client.getNegotiatedProtocolVersion(),
  listed: (await client.listTools()).tools.some((tool) => tool.name === "echo"),
  echoed: (await call("echo", { text: "héllo" })).content[0].text,
  failed: (await call("test_error_handling")).isError,
  elicited: (await call("test_input_required_result_multi_round")).content[0].text,
  resource: (await client.readResource({ uri: "test://static-text" })).contents[0].uri,
  prompt: (await client.getPrompt({ name: "test_simple_prompt" })).messages[0].role,
  progress,
};
await client.close();
console.log(JSON.stringify(seen));
