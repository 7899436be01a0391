//! Starting a host's history, and giving it a row for each request.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use belljar_history::{Entry, History, Labels, Options, Place};
use belljar_telemetry::redact::clip;
use belljar_telemetry::repeats::Mark;
use belljar_telemetry::signals::on_signals;
use belljar_telemetry::{Telemetry, names, now};
use rustix::process::Signal;
use tokio::signal::unix::SignalKind;

use super::operation::Operation;
use super::recording::Taped;
use super::{Failure, Host, NotedDenial, RequestInfo};
use crate::catalog::Item;
use crate::history::{identity, place_of};
use crate::recorder::Privacy;
use crate::settings::HistorySettings;

const MAX_CAUSE: usize = 300;

/// With history off, a host that `shows` its calls keeps them in memory.
pub(super) fn start(
    folder: &Path,
    settings: &HistorySettings,
    shows: bool,
    telemetry: &Telemetry,
) -> Option<Arc<History>> {
    let place = if settings.enabled { place_of(folder) } else { shows.then_some(Place::Memory)? };
    let folder = identity(folder).to_string_lossy().into();
    let HistorySettings { size, keep, .. } = *settings;
    let history = Arc::new(History::new(Options { place, folder, size, keep }));
    telemetry.archive_to(history.clone());
    // Unhandled, a limit on the size of files would end the process, and not just the write.
    on_signals(&[SignalKind::from_raw(Signal::XFSZ.as_raw())]);
    let counted = history.clone();
    (telemetry.meter().u64_observable_counter(names::metric::BELLJAR_HISTORY_DROPPED))
        .with_description("Calls, spans and logs that history could not store")
        .with_callback(move |counter| counter.observe(counted.dropped(), &[]))
        .build();
    Some(history)
}

/// How a request ended.
#[derive(Default)]
pub(super) struct Ended<'a> {
    pub info: Option<&'a RequestInfo>,
    pub item: Option<&'a Item>,
    pub outcome: &'a str,
    pub took: Duration,
    pub mark: Option<Mark>,
    pub failure: Option<(&'a Failure, &'a Privacy)>,
    pub denials: &'a [NotedDenial],
    pub taped: Option<Taped>,
}

impl Host {
    /// Gives a request its row, whether or not it was sampled.
    pub(super) fn remember(&self, operation: &Operation, ended: Ended) {
        let Some(history) = &self.history else { return };
        let cause = ended.failure.and_then(|(failure, privacy)| cause(failure, privacy));
        let denials = Some(ended.denials).filter(|denials| !denials.is_empty());
        let denials = denials.and_then(|denials| serde_json::to_string(denials).ok());
        let context = operation.span.context();
        let entry = Entry {
            id: context.span_id.to_bytes(),
            trace_id: context.trace_id.to_bytes(),
            started: match operation.span.data.start_time_unix_nano {
                0 => now().saturating_sub(operation.started.elapsed().as_nanos() as u64),
                started => started,
            },
            duration: ended.took.as_nanos() as u64,
            labels: Labels {
                method: operation.method,
                tool: ended.item.map_or("", |item| &item.name),
                component: ended.item.map_or("", |item| &item.component.stem),
                caller: ended.info.and_then(RequestInfo::caller_name).unwrap_or_default(),
                outcome: ended.outcome,
                mark: ended.mark.map_or("", Mark::name),
                denied: denials.is_some(),
                recorded: ended.taped.is_some(),
            },
            cause: cause.as_deref(),
            denials: denials.as_deref(),
        };
        match ended.taped {
            Some((recording, code)) => history.add_recorded(&entry, &recording, code),
            None => history.add(&entry),
        }
    }
}

/// What the span's exception would say.
fn cause(failure: &Failure, privacy: &Privacy) -> Option<String> {
    let kind = failure.kind.as_deref().map(|kind| privacy.redactor.redact(kind));
    let parts: Vec<_> = kind.into_iter().chain(privacy.error_text(&failure.message)).collect();
    (!parts.is_empty()).then(|| clip(&parts.join(": "), MAX_CAUSE).into())
}
