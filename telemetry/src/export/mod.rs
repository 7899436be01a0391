//! One bounded queue for every service, and the thread that empties it.

mod queue;
mod transport;
mod wire;
mod worker;

pub(crate) use queue::Queue;
pub use wire::count_records;
pub(crate) use wire::split;
pub(crate) use worker::Worker;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Signal {
    Traces,
    Logs,
    Metrics,
}

impl Signal {
    pub const ALL: [Self; 3] = [Self::Traces, Self::Logs, Self::Metrics];

    pub fn name(self) -> &'static str {
        match self {
            Self::Traces => "traces",
            Self::Logs => "logs",
            Self::Metrics => "metrics",
        }
    }
}

/// Why a record was not exported.
#[derive(Clone, Copy, Debug)]
pub enum DropReason {
    QueueFull,
    ExportFailed,
    /// A call recorded more than it may.
    Budget,
    /// A tool's own metrics.
    Unsupported,
}

impl DropReason {
    pub(crate) const ALL: [Self; 4] =
        [Self::QueueFull, Self::ExportFailed, Self::Budget, Self::Unsupported];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::QueueFull => "queue_full",
            Self::ExportFailed => "export_failed",
            Self::Budget => "budget",
            Self::Unsupported => "unsupported",
        }
    }
}
