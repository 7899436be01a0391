//! Every attribute, event and metric name, after semantic conventions v1.41.
//! `docs/telemetry.md` explains them, and a test holds it to this file.

// Resources
pub const SERVICE_NAME: &str = "service.name";
pub const SERVICE_NAMESPACE: &str = "service.namespace";
pub const SERVICE_VERSION: &str = "service.version";
pub const SERVICE_INSTANCE_ID: &str = "service.instance.id";

// MCP
pub const MCP_METHOD_NAME: &str = "mcp.method.name";
pub const MCP_PROTOCOL_VERSION: &str = "mcp.protocol.version";
pub const MCP_RESOURCE_URI: &str = "mcp.resource.uri";
pub const MCP_SESSION_ID: &str = "mcp.session.id";
pub const JSONRPC_REQUEST_ID: &str = "jsonrpc.request.id";
pub const NETWORK_TRANSPORT: &str = "network.transport";
pub const RPC_RESPONSE_STATUS_CODE: &str = "rpc.response.status_code";
/// A later version's name for the same, which was released and so stays.
pub const RPC_STATUS_CODE: &str = "rpc.status_code";
pub const ENDUSER_ID: &str = "enduser.id";

// Errors
pub const ERROR_TYPE: &str = "error.type";
pub const EXCEPTION_TYPE: &str = "exception.type";
pub const EXCEPTION_MESSAGE: &str = "exception.message";

// HTTP
pub const HTTP_REQUEST_METHOD: &str = "http.request.method";
pub const HTTP_RESPONSE_STATUS_CODE: &str = "http.response.status_code";
pub const SERVER_ADDRESS: &str = "server.address";
pub const SERVER_PORT: &str = "server.port";
pub const PEER_SERVICE: &str = "peer.service";
pub const URL_FULL: &str = "url.full";

// Logs
pub const LOG_IOSTREAM: &str = "log.iostream";

// GenAI
pub const GEN_AI_OPERATION_NAME: &str = "gen_ai.operation.name";
pub const GEN_AI_PROVIDER_NAME: &str = "gen_ai.provider.name";
pub const GEN_AI_AGENT_NAME: &str = "gen_ai.agent.name";
pub const GEN_AI_AGENT_VERSION: &str = "gen_ai.agent.version";
pub const GEN_AI_CONVERSATION_ID: &str = "gen_ai.conversation.id";
pub const GEN_AI_PROMPT_NAME: &str = "gen_ai.prompt.name";
pub const GEN_AI_TOOL_NAME: &str = "gen_ai.tool.name";
pub const GEN_AI_TOOL_TYPE: &str = "gen_ai.tool.type";
pub const GEN_AI_TOOL_CALL_ID: &str = "gen_ai.tool.call.id";
pub const GEN_AI_TOOL_CALL_ARGUMENTS: &str = "gen_ai.tool.call.arguments";
pub const GEN_AI_TOOL_CALL_RESULT: &str = "gen_ai.tool.call.result";
pub const GEN_AI_REQUEST_MODEL: &str = "gen_ai.request.model";
pub const GEN_AI_REQUEST_MAX_TOKENS: &str = "gen_ai.request.max_tokens";
pub const GEN_AI_REQUEST_STREAM: &str = "gen_ai.request.stream";
pub const GEN_AI_RESPONSE_TIME_TO_FIRST_CHUNK: &str = "gen_ai.response.time_to_first_chunk";
pub const GEN_AI_RESPONSE_MODEL: &str = "gen_ai.response.model";
pub const GEN_AI_RESPONSE_ID: &str = "gen_ai.response.id";
pub const GEN_AI_RESPONSE_FINISH_REASONS: &str = "gen_ai.response.finish_reasons";
pub const GEN_AI_USAGE_INPUT_TOKENS: &str = "gen_ai.usage.input_tokens";
pub const GEN_AI_USAGE_OUTPUT_TOKENS: &str = "gen_ai.usage.output_tokens";
pub const GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS: &str = "gen_ai.usage.cache_read.input_tokens";
pub const GEN_AI_USAGE_CACHE_CREATION_INPUT_TOKENS: &str =
    "gen_ai.usage.cache_creation.input_tokens";
/// A later version's name for the same, which was released and so stays.
pub const GEN_AI_USAGE_CACHE_WRITE_INPUT_TOKENS: &str = "gen_ai.usage.cache_write.input_tokens";
pub const GEN_AI_USAGE_REASONING_OUTPUT_TOKENS: &str = "gen_ai.usage.reasoning.output_tokens";
pub const GEN_AI_TOKEN_TYPE: &str = "gen_ai.token.type";
pub const GEN_AI_INPUT_MESSAGES: &str = "gen_ai.input.messages";
pub const GEN_AI_OUTPUT_MESSAGES: &str = "gen_ai.output.messages";
pub const GEN_AI_EVALUATION_NAME: &str = "gen_ai.evaluation.name";
pub const GEN_AI_EVALUATION_SCORE_VALUE: &str = "gen_ai.evaluation.score.value";

// The agent
pub const AGENT_STEP: &str = "agent.step";
pub const AGENT_STEPS: &str = "agent.steps";
pub const AGENT_TEAM: &str = "agent.team";
pub const AGENT_PROMPT_VERSION: &str = "agent.prompt.version";
pub const AGENT_TERMINATION_REASON: &str = "agent.termination_reason";
pub const AGENT_COST_USD: &str = "agent.cost.usd";
pub const AGENT_PRETEND_COST_USD: &str = "agent.pretend_cost.usd";
pub const AGENT_TOOL_CALL_COUNT: &str = "agent.tool.call_count";
pub const AGENT_TOOL_REPEAT: &str = "agent.tool.repeat";
pub const AGENT_TOOL_RETRY: &str = "agent.tool.retry";
pub const AGENT_TOOL_CYCLE: &str = "agent.tool.cycle";
pub const GUARDRAIL_NAME: &str = "guardrail.name";
pub const GUARDRAIL_TOKENS: &str = "guardrail.tokens";
pub const STATUS: &str = "status";

// The host
pub const BELLJAR_QUEUE_DURATION: &str = "belljar.queue.duration";
pub const BELLJAR_INSTANTIATE_DURATION: &str = "belljar.instantiate.duration";
pub const BELLJAR_RUN_DURATION: &str = "belljar.run.duration";
pub const BELLJAR_MEMORY_PEAK: &str = "belljar.memory.peak";
pub const BELLJAR_INPUT_SIZE: &str = "belljar.input.size";
pub const BELLJAR_OUTPUT_SIZE: &str = "belljar.output.size";
pub const BELLJAR_DROPPED: &str = "belljar.dropped";
pub const BELLJAR_SPAN_UNFINISHED: &str = "belljar.span.unfinished";
pub const BELLJAR_CAPABILITY: &str = "belljar.capability";
pub const BELLJAR_DENIED: &str = "belljar.denied";
pub const BELLJAR_APPROVAL_DURATION: &str = "belljar.approval.duration";
pub const BELLJAR_APPROVER: &str = "belljar.approver";
pub const BELLJAR_CALL_ID: &str = "belljar.call.id";
pub const BELLJAR_DECISION: &str = "belljar.decision";
pub const BELLJAR_DENIALS: &str = "belljar.denials";
pub const BELLJAR_LIMIT: &str = "belljar.limit";
pub const BELLJAR_COMPONENT: &str = "belljar.component";
pub const BELLJAR_DIGEST: &str = "belljar.digest";
pub const BELLJAR_OUTCOME: &str = "belljar.outcome";
pub const BELLJAR_REPEAT: &str = "belljar.repeat";
pub const BELLJAR_REASON: &str = "belljar.reason";

/// Names of span and log events.
pub mod event {
    pub const EXCEPTION: &str = "exception";
    pub const BELLJAR_DENIAL: &str = "belljar.denial";
    pub const BELLJAR_LIMIT: &str = "belljar.limit";
    pub const BELLJAR_APPROVAL: &str = "belljar.approval";
    pub const BELLJAR_AUDIT: &str = "belljar.audit";
    pub const GUARDRAIL_TRIGGERED: &str = "guardrail.triggered";
    pub const LLM_FALLBACK_TO_MOCK: &str = "llm.fallback_to_mock";
    pub const GEN_AI_EVALUATION_RESULT: &str = "gen_ai.evaluation.result";
}

/// Names of metrics.
pub mod metric {
    pub const MCP_SERVER_OPERATION_DURATION: &str = "mcp.server.operation.duration";
    pub const BELLJAR_TOOL_CALLS: &str = "belljar.tool.calls";
    pub const BELLJAR_TOOL_DENIALS: &str = "belljar.tool.denials";
    pub const BELLJAR_TOOL_LIMIT_HITS: &str = "belljar.tool.limit_hits";
    pub const BELLJAR_TOOL_REPEATS: &str = "belljar.tool.repeats";
    pub const BELLJAR_TOOL_MEMORY_PEAK: &str = "belljar.tool.memory.peak";
    pub const BELLJAR_TOOL_QUEUE_DURATION: &str = "belljar.tool.queue.duration";
    pub const BELLJAR_MEMORY_USAGE: &str = "belljar.memory.usage";
    pub const BELLJAR_COMPONENT_LOADS: &str = "belljar.component.loads";
    pub const BELLJAR_AUTH_FAILURES: &str = "belljar.auth.failures";
    pub const BELLJAR_HTTP_SESSIONS: &str = "belljar.http.sessions";
    pub const BELLJAR_SETTINGS_FAILING: &str = "belljar.settings.failing";
    pub const BELLJAR_TOOL_APPROVALS: &str = "belljar.tool.approvals";
    pub const BELLJAR_COMPONENT_FAILING: &str = "belljar.component.failing";
    pub const BELLJAR_HISTORY_DROPPED: &str = "belljar.history.dropped";
    pub const BELLJAR_TELEMETRY_DROPPED: &str = "belljar.telemetry.dropped";
    pub const GEN_AI_CLIENT_TOKEN_USAGE: &str = "gen_ai.client.token.usage";
    pub const GEN_AI_CLIENT_OPERATION_DURATION: &str = "gen_ai.client.operation.duration";
    pub const MCP_CLIENT_OPERATION_DURATION: &str = "mcp.client.operation.duration";
    pub const AGENT_TOKENS: &str = "agent.tokens";
    pub const AGENT_COST_USD: &str = "agent.cost.usd";
    pub const AGENT_PRETEND_COST_USD: &str = "agent.pretend_cost.usd";
    pub const AGENT_MODEL_CALLS: &str = "agent.model.calls";
    pub const AGENT_TOOL_CALLS: &str = "agent.tool.calls";
    pub const AGENT_TOOL_REPEATED_CALLS: &str = "agent.tool.repeated_calls";
    pub const AGENT_RUNS: &str = "agent.runs";
    pub const AGENT_RUN_STEPS: &str = "agent.run.steps";
}

/// Keys that Belljar sets in the `_meta` of an error result.
pub mod meta {
    pub const TRACE_ID: &str = "belljar/traceId";
    pub const ERROR_TYPE: &str = "belljar/errorType";
}
