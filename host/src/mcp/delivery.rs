//! What a transport learns of a call beside its message. It travels with the request through rmcp.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::invoke::Finished;
use crate::sandbox::Reservation;

/// The transport keeps it until the reply has been written.
#[derive(Default)]
pub(super) struct Delivery {
    /// Cancelled if the client hangs up, which in a session does not end a call by itself.
    pub abandoned: Option<CancellationToken>,
    turned_away: AtomicBool,
    memory: Mutex<Option<Reservation>>,
}

impl Delivery {
    /// For a request in a session. The client counts as connected until the guard is dropped.
    pub fn while_connected() -> (Self, DropGuard) {
        let abandoned = CancellationToken::new();
        (Self { abandoned: Some(abandoned.clone()), ..Self::default() }, abandoned.drop_guard())
    }

    pub fn take_from(&self, finished: &mut Finished) {
        self.turned_away.store(finished.outcome.is_turned_away(), Relaxed);
        *self.memory.lock() = finished.memory.take();
    }

    /// Whether the host refused the call for now. That is a result, which a model can read.
    pub fn was_turned_away(&self) -> bool {
        self.turned_away.load(Relaxed)
    }
}
