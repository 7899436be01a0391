//! Handing encoded spans and logs to whatever keeps them for later.

use bytes::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Span,
    Log,
}

pub trait Archive: Send + Sync {
    /// Called on the thread that ended the record, so it must not wait.
    fn keep(&self, kind: Kind, resource: &Bytes, trace_id: &[u8], record: &[u8]);
}
