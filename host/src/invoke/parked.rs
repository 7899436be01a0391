//! Calls that stand still between a 2026-07-28 client's requests, waiting for its answer.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::attend::{AnswerSender, Running};
use super::seal::ANSWER_TIME;

pub(super) const NOT_HERE: &str = "The call that asked is not waiting here: it has been answered, has \
    ended, or is on another replica. Nothing more was done; start again without requestState";

struct ParkedCall {
    running: Running,
    key: String,
    reply: AnswerSender,
    _expiry: AbortOnDropHandle<()>,
}

#[derive(Default)]
pub(super) struct Parked(Mutex<HashMap<u64, ParkedCall>>);

impl Parked {
    /// Gives the id under which the call waits for the answer named `key`.
    pub fn park(self: &Arc<Self>, mut running: Running, key: String, reply: AnswerSender) -> u64 {
        running.round.detach();
        let (id, parked) = (rand::random(), self.clone());
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIME).await;
            let _cancelled = parked.0.lock().remove(&id);
        }));
        self.0.lock().insert(id, ParkedCall { running, key, reply, _expiry });
        id
    }

    /// Hands the call its answer. That works once, so no answer can be used twice.
    pub fn resume(
        &self,
        id: u64,
        mut answers: BTreeMap<String, Value>,
    ) -> Result<Running, &'static str> {
        let ParkedCall { running, key, reply, .. } = self.0.lock().remove(&id).ok_or(NOT_HERE)?;
        reply.send(answers.remove(&key).ok_or_else(|| "did not answer".into())).ok();
        Ok(running)
    }

    pub fn cancel_all(&self) {
        let _cancelled = std::mem::take(&mut *self.0.lock());
    }
}
