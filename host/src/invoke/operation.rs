//! One MCP request's SERVER span, and the audit records.

use std::time::Instant;

use belljar_telemetry::otlp::{Severity, SpanKind};
use belljar_telemetry::terminal::notice;
use belljar_telemetry::{Log, Service, Span, SpanContext, names};
use opentelemetry::trace::{SpanId, TraceId};
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ProtocolVersion};

use super::history::Ended;
use super::{Host, RequestInfo, Transport};
use crate::catalog::Item;
use crate::recorder::{Capture, OK};
use crate::sandbox::{Approval, Incidents};
use crate::source::Offered;

/// By the MCP conventions, these are the client's errors and not the server's.
const CLIENT_ERRORS: [ErrorCode; 5] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::INVALID_PARAMS,
    ErrorCode::RESOURCE_NOT_FOUND,
];

pub struct Operation {
    pub(super) method: &'static str,
    pub(super) span: Span,
    pub(super) started: Instant,
    /// Of the JSON-RPC error that the client gets.
    pub(super) code: Option<i32>,
}

impl Operation {
    pub(super) fn begin(
        service: &Service,
        method: &'static str,
        target: Option<&str>,
        info: &RequestInfo,
    ) -> Self {
        let name = target.map_or_else(|| method.into(), |target| [method, target].join(" "));
        let mut span = service.start(name, SpanKind::Server, info.remote.parent.as_ref());
        if span.is_recording() {
            span.data.trace_state = info.remote.tracestate.clone().unwrap_or_default();
            span.set(names::MCP_METHOD_NAME, method);
            let transport = match info.transport {
                Transport::Operator => None,
                Transport::Stdio => Some("pipe"),
                Transport::Http => Some("tcp"),
            };
            for (key, value) in [
                (names::NETWORK_TRANSPORT, transport),
                (names::JSONRPC_REQUEST_ID, info.request_id.as_deref()),
                (names::MCP_PROTOCOL_VERSION, info.protocol.as_ref().map(|it| it.as_str())),
                (names::MCP_SESSION_ID, info.session.as_deref()),
                (names::ENDUSER_ID, info.caller_name()),
            ] {
                value.map(|value| span.set(key, value));
            }
            info.link.iter().for_each(|link| span.link(link, Vec::new()));
        }
        Self { method, span, started: Instant::now(), code: None }
    }

    pub(super) fn note_code(&mut self, code: Option<ErrorCode>, info: &RequestInfo) {
        let Some(mut code) = code else { return };
        // rmcp makes the same change as it answers.
        let is_recent = |it: &ProtocolVersion| *it >= ProtocolVersion::V_2026_07_28;
        if code == ErrorCode::RESOURCE_NOT_FOUND && info.protocol.as_ref().is_some_and(is_recent) {
            code = ErrorCode::INVALID_PARAMS;
        }
        self.code = Some(code.0);
        let text = code.0.to_string();
        self.span.set(names::RPC_RESPONSE_STATUS_CODE, &text).set(names::RPC_STATUS_CODE, &text);
    }
}

impl Host {
    /// Opens the span of a request that runs no component.
    pub fn begin(&self, method: &'static str, info: &RequestInfo) -> Operation {
        Operation::begin(self.telemetry.service(), method, None, info)
    }

    /// A listed resource's URI is the catalog's own text. Any other is the caller's, and content.
    pub fn note_resource(&self, operation: &mut Operation, uri: &str) {
        if !operation.span.is_recording() {
            return;
        }
        let snapshot = self.catalog().snapshot();
        let is_shown = match snapshot.resource(uri) {
            Some(item) if matches!(item.offered, Offered::Resource) => true,
            Some(item) => item.component.capture >= Capture::Content,
            // Until all have loaded, it may be of a component that forbids capture.
            None => snapshot.ready && self.telemetry.config().capture,
        };
        if is_shown {
            operation.span.set(names::MCP_RESOURCE_URI, snapshot.redactor.content(uri));
        }
    }

    pub fn end(&self, mut operation: Operation, info: &RequestInfo, error: Option<&ErrorData>) {
        operation.note_code(error.map(|it| it.code), info);
        let outcome = if error.is_some() { "error" } else { OK };
        self.end_as(operation, error, Ended { outcome, ..Ended::default() });
    }

    pub(super) fn end_as(&self, mut operation: Operation, error: Option<&ErrorData>, ended: Ended) {
        let ours = error.filter(|it| !CLIENT_ERRORS.contains(&it.code));
        let ours = ours.map(|error| error.code.0.to_string());
        if let Some(code) = &ours {
            operation.span.fail(code);
        }
        let took = operation.started.elapsed();
        let prompt = ended.item.and_then(Item::prompt_name);
        self.meters.request(operation.method, prompt, ours.as_deref(), operation.code, took);
        self.remember(&operation, Ended { took, ..ended });
        self.telemetry.service().end(operation.span);
    }

    /// Counts a request that was refused for its token. Only some are logged, since anyone can
    /// send these.
    pub fn note_refused_token(&self, reason: &str) {
        self.meters.auth_failures(1);
        if self.refused_token_logs.take().is_err() {
            return;
        }
        let message = format!("refused a request: {reason}");
        let nowhere =
            SpanContext { trace_id: TraceId::INVALID, span_id: SpanId::INVALID, sampled: false };
        let mut log = Log::new(Severity::Warn, message.clone(), &nowhere);
        log.set(names::BELLJAR_OUTCOME, "unauthenticated");
        log.data.event_name = names::event::BELLJAR_AUDIT.into();
        self.telemetry.service().log(log);
        notice(format!("warning: {message}"));
    }

    /// Who used what over HTTP, and who decided on any write. It is a log record, so sampling cannot lose it.
    pub(super) fn audit(
        &self,
        operation: &Operation,
        info: &RequestInfo,
        used: Option<&Item>,
        outcome: &str,
        incidents: &Incidents,
    ) {
        let service = self.telemetry.service();
        let approval = incidents.approvals.last();
        if info.transport != Transport::Http && approval.is_none() || !service.keeps_logs() {
            return;
        }
        let caller = info.caller_name();
        let (who, method) = (caller.unwrap_or("anyone"), operation.method);
        let body = [who, method, used.map_or("?", |item| &item.name), outcome].join(" ");
        let mut log = Log::new(Severity::Info, body, &operation.span.context());
        log.set(names::MCP_METHOD_NAME, method)
            .set(names::BELLJAR_OUTCOME, outcome)
            .set(names::BELLJAR_DENIALS, incidents.denials.len());
        log.data.event_name = names::event::BELLJAR_AUDIT.into();
        caller.map(|name| log.set(names::ENDUSER_ID, name));
        log.data.attributes.extend(approval.into_iter().flat_map(Approval::attributes));
        if let Some(Item { name, component, .. }) = used {
            log.set(names::GEN_AI_TOOL_NAME, name)
                .set(names::BELLJAR_COMPONENT, &component.stem)
                .set(names::BELLJAR_DIGEST, component.digest());
        }
        service.log(log);
    }
}
