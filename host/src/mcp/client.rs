//! The MCP client of one request: what it can answer, and how it is told and asked.

#![expect(deprecated, reason = "log messages are deprecated, and still part of MCP")]

use parking_lot::Mutex;
use rmcp::model::{
    ClientCapabilities, InputRequest, LoggingLevel, LoggingMessageNotificationParam,
    ProgressNotificationParam, RequestMetaObject, ServerRequest,
};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::delivery::Delivery;
use crate::invoke::Client;
use crate::sandbox::bindings::tracing::Level;
use crate::sandbox::{Ask, Notice, Question};

pub(super) fn can_answer(capabilities: Option<&ClientCapabilities>) -> Vec<Ask> {
    let Some(can) = capabilities else { return Vec::new() };
    let asks = [
        can.elicitation.as_ref().map(|_| Ask::Elicitation),
        can.sampling.as_ref().map(|_| Ask::Sampling),
        can.roots.as_ref().map(|_| Ask::Roots),
    ];
    asks.into_iter().flatten().collect()
}

/// What a client from before 2026-07-28 has said once for all of its requests.
#[derive(Default)]
pub(super) struct SessionClient {
    pub log_level: Mutex<Option<LoggingLevel>>,
    /// Read from its `initialize` when first needed.
    pub can_answer: Mutex<Option<Vec<Ask>>>,
}

pub(super) struct McpClient<'a> {
    pub peer: &'a Peer<RoleServer>,
    pub meta: &'a RequestMetaObject,
    pub delivery: Option<&'a Delivery>,
    /// None if it is of 2026-07-28 or later.
    pub session: Option<&'a SessionClient>,
    /// Cancelled once the host takes no more messages, and so no more answers.
    pub draining: &'a CancellationToken,
}

impl Client for McpClient<'_> {
    fn can_answer(&self) -> Vec<Ask> {
        let of_peer = || can_answer(self.peer.peer_info().as_ref().map(|it| &it.capabilities));
        match (self.meta.client_capabilities(), self.session) {
            (None, Some(session)) => session.can_answer.lock().get_or_insert_with(of_peer).clone(),
            (own, _) => can_answer(own.as_ref()),
        }
    }

    fn answers_in_next_request(&self) -> bool {
        self.session.is_none()
    }

    async fn answer(&self, question: &Question) -> Result<Value, String> {
        let request = match question.request.clone() {
            InputRequest::CreateMessage(request) => ServerRequest::CreateMessageRequest(request),
            InputRequest::Elicitation(request) => ServerRequest::ElicitRequest(request),
            InputRequest::ListRoots(request) => ServerRequest::ListRootsRequest(request),
            _ => return Err("cannot be asked for".into()),
        };
        let sent = self.draining.run_until_cancelled(self.peer.send_request(request));
        let answer = sent.await.ok_or("did not answer")?;
        answer.map(|answer| json!(answer)).map_err(|error| format!("failed: {error}"))
    }

    async fn hung_up(&self) {
        match self.delivery.and_then(|delivery| delivery.abandoned.as_ref()) {
            Some(abandoned) => abandoned.cancelled().await,
            None => std::future::pending().await,
        }
    }

    async fn hear(&self, component: &str, notice: Notice) {
        let peer = self.peer;
        match notice {
            Notice::Progress { done, total, message } => {
                let Some(token) = self.meta.get_progress_token() else { return };
                let mut progress = ProgressNotificationParam::new(token, done);
                (progress.total, progress.message) = (total.filter(|it| it.is_finite()), message);
                peer.notify_progress(progress).await.ok();
            }
            Notice::Log { level, message } => {
                let level = match level {
                    Level::Trace | Level::Debug => LoggingLevel::Debug,
                    Level::Info => LoggingLevel::Info,
                    Level::Warn => LoggingLevel::Warning,
                    Level::Error => LoggingLevel::Error,
                };
                let of_session =
                    || Some(self.session?.log_level.lock().unwrap_or(LoggingLevel::Info));
                if self
                    .meta
                    .log_level()
                    .or_else(of_session)
                    .is_some_and(|least| level as u8 >= least as u8)
                {
                    let log = LoggingMessageNotificationParam::new(level, message.into());
                    peer.notify_logging_message(log.with_logger(component)).await.ok();
                }
            }
            Notice::ResourceUpdated(_) | Notice::Waiting(_) => {}
        }
    }
}
