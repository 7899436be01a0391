//! What host functions know of the call in progress, and what they note about it.

use std::collections::VecDeque;
use std::sync::Arc;

use belljar_telemetry::redact::clip;
use parking_lot::Mutex;

use super::{Approval, ClientState, Environment, Need};
use crate::recorder::{Capability, Limit, Recorder};

const MAX_DENIALS: usize = 16;
const DENIAL_CHARS: usize = 300;

/// Something that the sandbox refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub capability: Capability,
    /// Such as `GET http://127.0.0.1:8080/admin`.
    pub what: String,
    /// For the operator, never the model.
    pub advice: Advice,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Advice {
    /// The options of the `belljar grant` that would allow it, if one would.
    pub options: Vec<String>,
    /// What to know before running that, or why there is none.
    pub note: String,
    /// Whether a read-only call would be refused all the same.
    pub is_write: bool,
}

impl Advice {
    pub fn none(why: &str) -> Self {
        Self { note: why.into(), ..Self::default() }
    }
}

/// A write that the manifest grants, and that was stopped all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoppedWrite {
    ReadOnly(String),
    /// With a sentence that says what was not approved, and why.
    Declined(String),
}

#[derive(Default)]
pub struct Incidents {
    /// The first few distinct ones.
    pub denials: Vec<Denial>,
    pub limits: Vec<Limit>,
    pub approvals: Vec<Approval>,
    /// A sentence that says which request lacked its OAuth token, and why.
    pub no_token: Option<String>,
    /// The first one.
    pub stopped_write: Option<StoppedWrite>,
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
    pub client: ClientState,
    pub incidents: Incidents,
    pub(super) needs: VecDeque<Need>,
    /// The ids that a `wasi:otel` guest chose, and the spans they stand for.
    pub(super) guest_ids: Vec<(String, crate::recorder::SpanIndex)>,
}

impl Call {
    pub fn new(recorder: Recorder, client: ClientState) -> Self {
        Self {
            recorder,
            client,
            incidents: Incidents::default(),
            needs: VecDeque::new(),
            guest_ids: Vec::new(),
        }
    }

    pub fn deny(&mut self, capability: Capability, what: &str, advice: Advice) {
        if self.incidents.denials.len() == MAX_DENIALS {
            return;
        }
        let denial = Denial { capability, what: self.quote(what), advice };
        if !self.incidents.denials.contains(&denial) {
            self.incidents.denials.push(denial);
        }
    }

    /// A tool's text, fit to go into a message.
    pub fn quote(&self, text: &str) -> String {
        clip(&self.recorder.privacy().redactor.redact(text), DENIAL_CHARS).into()
    }
}

/// The environment of an instance's current call. A kept instance's streams and handles outlive a
/// call, and reach each later one through this.
#[derive(Clone, Default)]
pub(super) struct CallSlot(Arc<Mutex<Option<Environment>>>);

impl CallSlot {
    pub fn set(&self, environment: Option<Environment>) {
        let _earlier = std::mem::replace(&mut *self.0.lock(), environment);
    }

    pub fn environment(&self) -> Option<Environment> {
        self.0.lock().clone()
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut Call) -> T) -> Option<T> {
        self.0.lock().as_ref()?.with(action)
    }
}
