//! What host functions know of the call in progress, and what they note about it.

use std::sync::Arc;

use belljar_telemetry::redact::clip;
use parking_lot::Mutex;

use super::Client;
use crate::recorder::{Capability, Limit, Recorder};

const MAX_DENIALS: usize = 16;
const DENIAL_CHARS: usize = 300;

/// Something that the sandbox refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub capability: Capability,
    /// Such as `GET http://127.0.0.1:8080/admin`.
    pub what: String,
    /// The manifest lines that would grant it. For the operator, never the model.
    pub grant: String,
}

#[derive(Default)]
pub struct Incidents {
    /// The first few distinct ones.
    pub denials: Vec<Denial>,
    pub limits: Vec<Limit>,
}

impl Incidents {
    pub fn hit(&mut self, limit: Limit) {
        if !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
    }
}

pub struct Call {
    pub recorder: Recorder,
    pub client: Client,
    pub incidents: Incidents,
    pub(super) http_requests: usize,
    pub(super) http_bytes: u64,
    /// The ids that a `wasi:otel` guest chose, and the spans they stand for.
    pub(super) guest_ids: Vec<(String, crate::recorder::SpanIndex)>,
}

impl Call {
    pub fn new(recorder: Recorder, client: Client) -> Self {
        let incidents = Incidents::default();
        Self { recorder, client, incidents, http_requests: 0, http_bytes: 0, guest_ids: Vec::new() }
    }

    pub fn deny(&mut self, capability: Capability, what: &str, grant: &str) {
        if self.incidents.denials.len() == MAX_DENIALS {
            return;
        }
        let redactor = &self.recorder.privacy().redactor;
        let what = clip(&redactor.redact(what), DENIAL_CHARS).into();
        let grant = clip(&redactor.redact(grant), DENIAL_CHARS).into();
        let denial = Denial { capability, what, grant };
        if !self.incidents.denials.contains(&denial) {
            self.incidents.denials.push(denial);
        }
    }
}

/// An instance's current call. Its streams and requests can outlive a call, and then find none.
#[derive(Clone, Default)]
pub(super) struct CallSlot(Arc<Mutex<Option<Box<Call>>>>);

impl CallSlot {
    pub fn replace(&self, call: Option<Box<Call>>) -> Option<Box<Call>> {
        std::mem::replace(&mut self.0.lock(), call)
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut Call) -> T) -> Option<T> {
        self.0.lock().as_deref_mut().map(action)
    }
}
