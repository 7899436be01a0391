//! Passing on what a running tool tells the client.

#![expect(deprecated, reason = "log messages are deprecated, and still part of MCP")]

use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam, ProgressNotificationParam};
use tokio::sync::mpsc;

use super::handler::Context;
use crate::catalog::{Component, Readable};
use crate::invoke::Host;
use crate::sandbox::Notice;
use crate::sandbox::bindings::tracing::Level;

const WAITING_NOTICES: usize = 1024;

pub(super) struct Notices<'a> {
    pub host: &'a Host,
    pub context: &'a Context,
    pub component: &'a Component,
    pub log_level: Option<LoggingLevel>,
    /// The progress last sent, which must only grow.
    pub done: f64,
}

impl Notices<'_> {
    /// Runs `call` with a sender, and returns once all that it sent has been passed on.
    pub async fn during<F: Future>(
        &mut self,
        call: impl FnOnce(mpsc::Sender<Notice>) -> F,
    ) -> F::Output {
        let (sender, mut notices) = mpsc::channel(WAITING_NOTICES);
        let cancel = &self.context.ct;
        let forward = async {
            while let Some(notice) = notices.recv().await {
                self.pass_on(notice).await;
            }
        };
        tokio::join!(call(sender), cancel.run_until_cancelled(forward)).0
    }

    async fn pass_on(&mut self, notice: Notice) {
        let peer = &self.context.peer;
        match notice {
            Notice::Progress { done, total, message } => {
                let Some(token) = self.context.meta.get_progress_token() else { return };
                if done.is_finite() && done > self.done {
                    self.done = done;
                    let mut progress = ProgressNotificationParam::new(token, done);
                    (progress.total, progress.message) =
                        (total.filter(|it| it.is_finite()), message);
                    peer.notify_progress(progress).await.ok();
                }
            }
            Notice::Log { level, message } => {
                let level = match level {
                    Level::Trace | Level::Debug => LoggingLevel::Debug,
                    Level::Info => LoggingLevel::Info,
                    Level::Warn => LoggingLevel::Warning,
                    Level::Error => LoggingLevel::Error,
                };
                if self.log_level.is_some_and(|least| level as u8 >= least as u8) {
                    let log = LoggingMessageNotificationParam::new(level, message.into());
                    peer.notify_logging_message(log.with_logger(&self.component.stem)).await.ok();
                }
            }
            Notice::ResourceUpdated(uri) => {
                let snapshot = self.host.catalog().snapshot();
                let owner = snapshot.resource(&uri).map(|readable| match readable {
                    Readable::Fixed(resource) => &resource.component.stem,
                    Readable::Patterned(template) => &template.component.stem,
                });
                if owner == Some(&self.component.stem) {
                    self.host.updates.send(uri).ok();
                }
            }
        }
    }
}
