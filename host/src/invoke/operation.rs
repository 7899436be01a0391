//! One MCP request's SERVER span.

use std::time::Instant;

use belljar_telemetry::otlp::{Severity, SpanKind};
use belljar_telemetry::{Log, Service, Span, attribute, names};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;

use super::run::Trial;
use super::{Failure, Host, Origin, Transport};
use crate::catalog::Component;
use crate::recorder::Privacy;

/// Room for what a tool call sets, so that the list is allocated once.
const USUAL_ATTRIBUTES: usize = 14;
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
}

impl Operation {
    pub(super) fn begin(
        service: &Service,
        method: &'static str,
        target: Option<&str>,
        origin: &Origin,
    ) -> Self {
        let name = target.map_or_else(|| method.into(), |target| [method, target].join(" "));
        let mut span = service.start(name, SpanKind::Server, origin.remote.parent.as_ref());
        if span.is_recording() {
            span.data.attributes.reserve(USUAL_ATTRIBUTES);
            span.data.trace_state = origin.remote.tracestate.clone().unwrap_or_default();
            span.set(names::MCP_METHOD_NAME, method);
            let transport = match origin.transport {
                Transport::Operator => None,
                Transport::Stdio => Some("pipe"),
                Transport::Http => Some("tcp"),
            };
            for (key, value) in [
                (names::NETWORK_TRANSPORT, transport),
                (names::JSONRPC_REQUEST_ID, origin.request_id.as_deref()),
                (names::MCP_PROTOCOL_VERSION, origin.protocol.as_ref().map(|it| it.as_str())),
                (names::MCP_SESSION_ID, origin.session.as_deref()),
                (names::ENDUSER_ID, origin.caller_name().map(|name| &**name)),
            ] {
                span.data.attributes.extend(value.map(|value| attribute(key, value)));
            }
            origin.link.iter().for_each(|link| span.link(link, Vec::new()));
        }
        Self { method, span, started: Instant::now() }
    }

    /// Notes what a component used, and what it ran into.
    pub(super) fn describe(&mut self, trial: &Trial, failure: Option<&Failure>, privacy: &Privacy) {
        let span = &mut self.span;
        if !span.is_recording() {
            return;
        }
        span.set(names::BELLJAR_INPUT_SIZE, trial.input_size);
        if let Some(usage) = trial.usage {
            span.set(names::BELLJAR_QUEUE_DURATION, trial.queued.as_secs_f64())
                .set(names::BELLJAR_INSTANTIATE_DURATION, usage.instantiating.as_secs_f64())
                .set(names::BELLJAR_RUN_DURATION, usage.running.as_secs_f64())
                .set(names::BELLJAR_MEMORY_PEAK, usage.memory)
                .set(names::BELLJAR_OUTPUT_SIZE, trial.output_size);
        }
        if trial.dropped > 0 {
            span.set(names::BELLJAR_DROPPED, trial.dropped);
        }
        for denial in &trial.incidents.denials {
            let mut attributes =
                vec![attribute(names::BELLJAR_CAPABILITY, denial.capability.name())];
            attributes.extend(
                privacy.content(|| &denial.what).map(|it| attribute(names::BELLJAR_DENIED, it)),
            );
            span.event(names::event::BELLJAR_DENIAL, attributes);
        }
        for limit in &trial.incidents.limits {
            span.event(
                names::event::BELLJAR_LIMIT,
                vec![attribute(names::BELLJAR_LIMIT, limit.name())],
            );
        }
        if let Some(Failure { error_type, kind, message }) = failure {
            span.fail(error_type.name());
            let kind = kind.as_deref().map(|kind| privacy.redactor.redact(kind));
            span.exception(
                kind.as_deref().unwrap_or(error_type.name()),
                privacy.error_text(message),
            );
        }
    }
}

impl Host {
    /// Opens the span of a request that runs no component.
    pub fn begin(&self, method: &'static str, origin: &Origin) -> Operation {
        Operation::begin(self.telemetry.service(), method, None, origin)
    }

    pub fn end(&self, mut operation: Operation, error: Option<&ErrorData>) {
        let code = error.map(|error| error.code.0.to_string());
        let ours =
            code.as_deref().filter(|_| error.is_some_and(|it| !CLIENT_ERRORS.contains(&it.code)));
        if let Some(code) = &code {
            operation.span.set(names::RPC_STATUS_CODE, code);
        }
        if let Some(code) = ours {
            operation.span.fail(code);
        }
        self.meters.request(operation.method, ours, operation.started.elapsed());
        self.telemetry.service().end(operation.span);
    }

    /// Who used what over HTTP. It is a log record, so sampling cannot lose it.
    pub(super) fn audit(
        &self,
        operation: &Operation,
        origin: &Origin,
        used: Option<(&str, &Component)>,
        outcome: &str,
        denials: usize,
    ) {
        let service = self.telemetry.service();
        if origin.transport != Transport::Http || !service.keeps_logs() {
            return;
        }
        let caller = origin.caller_name().map(|name| &**name);
        let (who, method) = (caller.unwrap_or("anyone"), operation.method);
        let body = [who, method, used.map_or("?", |(name, _)| name), outcome].join(" ");
        let mut log = Log::new(Severity::Info, body, &operation.span.context())
            .with(names::MCP_METHOD_NAME, method)
            .with(names::BELLJAR_OUTCOME, outcome)
            .with(names::BELLJAR_DENIALS, denials);
        log.data.event_name = names::event::BELLJAR_AUDIT.into();
        log.data.attributes.extend(caller.map(|name| attribute(names::ENDUSER_ID, name)));
        if let Some((name, component)) = used {
            log = log
                .with(names::GEN_AI_TOOL_NAME, name)
                .with(names::BELLJAR_COMPONENT, &component.stem)
                .with(names::BELLJAR_DIGEST, &component.guest.digest);
        }
        service.log(log);
    }
}
