//! All that is known of a request beside what it asks for.

use std::sync::Arc;

use belljar_telemetry::{Remote, SpanContext};
use tokio_util::sync::CancellationToken;

use crate::caller::Caller;

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    /// The command line or the console.
    Operator,
    Stdio,
    Http,
}

pub struct RequestInfo {
    pub caller: Arc<Caller>,
    pub transport: Transport,
    pub request_id: Option<String>,
    pub protocol: Option<rmcp::model::ProtocolVersion>,
    pub session: Option<Arc<str>>,
    pub remote: Remote,
    /// The HTTP request's own context, when `_meta` gave the parent.
    pub link: Option<SpanContext>,
    pub cancel: CancellationToken,
}

impl RequestInfo {
    pub fn from_operator(cancel: CancellationToken) -> Self {
        Self {
            caller: Caller::operator(),
            transport: Transport::Operator,
            request_id: None,
            protocol: None,
            session: None,
            remote: Remote::default(),
            link: None,
            cancel,
        }
    }

    pub fn caller_name(&self) -> Option<&str> {
        self.caller.name.as_deref()
    }

    /// What tells this caller from others: its name, or else its session or its process.
    pub(super) fn owner(&self) -> Option<Arc<str>> {
        let process = || (self.transport != Transport::Http).then(Arc::default);
        self.caller.name.clone().or_else(|| self.session.clone()).or_else(process)
    }
}
