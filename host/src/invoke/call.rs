//! The one entry point for every tool, prompt, resource and completion, whoever asks.
//!
//! The stages read from top to bottom: resolve, authorise, validate, policy, admit, run, record.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::failure::Cause;
use super::finish_on_drop::FinishOnDrop;
use super::record::CallRecord;
use super::{Client, Finished, Host, Outcome, RequestInfo, Resumption};
use crate::catalog::{Item, Snapshot};
use crate::sandbox::{ClientState, Environment};
use crate::source::{Invocation, Request};

/// Input up to this size is not weighed, and is checked on the thread that read it.
pub(super) const SMALL_INPUT: usize = 16 << 10;
/// From here on, checking takes longer than handing it to another thread.
const LARGE_INPUT: usize = 2 << 20;

/// A request that has been resolved and authorised.
pub(super) struct Accepted {
    pub host: Arc<Host>,
    pub snapshot: Arc<Snapshot>,
    pub item: Arc<Item>,
    pub info: RequestInfo,
}

impl Host {
    /// Answers a request. If this is dropped, the call is cancelled, and is still recorded.
    pub async fn call(
        self: &Arc<Self>,
        request: Request,
        resumption: Resumption,
        info: RequestInfo,
        client: &impl Client,
    ) -> Finished {
        // Resolve.
        let snapshot = match self.snapshot_for(&request, &info).await {
            Ok(snapshot) => snapshot,
            Err(outcome) => return self.record_refusal(&request, &info, None, *outcome),
        };
        let found = snapshot.find(&request).cloned();

        // Authorise. What a caller may not use gets the same answer as what is not there.
        let Some(item) = found.clone().filter(|item| item.is_open_to(&info.caller)) else {
            let unknown = Outcome::unknown(&request, &snapshot, &info.caller);
            return self.record_refusal(&request, &info, found.as_deref(), unknown);
        };

        let call = Arc::new(Accepted { host: self.clone(), snapshot, item, info });
        if call.item.component.needs_client || !resumption.is_empty() {
            return Box::pin(call.in_rounds(request, resumption, client)).await;
        }
        let cancel = call.info.cancel.clone();
        FinishOnDrop::new(call.round(request, ClientState::default(), cancel.clone()), cancel).await
    }
}

impl Accepted {
    /// One pass through the source. There are more only if it asks its client for input.
    pub async fn round(
        self: Arc<Self>,
        request: Request,
        client: ClientState,
        cancel: CancellationToken,
    ) -> Finished {
        let mut record = CallRecord::begin(&self, &request, &client);
        let environment = self.environment(&record, client);
        let ended = tokio::select! {
            biased;
            () = cancel.cancelled() => Err(Cause::Cancelled),
            ended = self.stages(request, &environment, &mut record) => ended,
        };

        // Record.
        record.finish(&self, &environment, ended)
    }

    async fn stages(
        &self,
        request: Request,
        environment: &Environment,
        record: &mut CallRecord,
    ) -> Result<Outcome, Cause> {
        // A flood is turned away before it costs anything.
        self.take_callers_rate()?;
        let input = self.count_input(&request, record)?;
        let to_approve = self.call_to_approve(&request, environment);

        // Validate.
        let invocation = self.validate(request, record.input_size).await;

        // Policy. A loop of invalid calls is a loop first.
        self.refuse_loop(record)?;
        let invocation = invocation.map_err(Cause::InvalidArguments)?;
        if let Some(call) = to_approve {
            let _pause = environment.clock.pause();
            if !Box::pin(self.approve(environment, self.item.policy.approve, call)).await {
                return Err(Cause::NotApproved);
            }
        }

        // Admit.
        let turns = self.admit(environment, invocation.weight(), input, record).await?;

        // Run.
        self.run(invocation, environment, turns, record).await
    }

    async fn validate(
        &self,
        mut request: Request,
        size: usize,
    ) -> Result<Box<dyn Invocation>, String> {
        if let Request::CallTool { name, arguments } = &mut request
            && let Some(tool) = self.snapshot.tools.get(name)
        {
            belljar_schema::adapt_arguments(&tool.listing.input_schema, arguments);
        }
        let (component, offered) = (&self.item.component, self.item.offered);
        let is_large = size > SMALL_INPUT && request.weight() > LARGE_INPUT;
        if !is_large && !component.source.is_slow_to_prepare(offered) {
            return component.source.prepare(offered, request);
        }
        let (source, turn) =
            (component.source.clone(), component.checkers.clone().acquire_owned().await);
        let checking =
            tokio::task::spawn_blocking(move || (source.prepare(offered, request), turn).0);
        checking.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
    }
}
