//! A bound on the calls that wait for a person, each of which holds an instance and no turn.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

const MAX_CALLS: usize = 256;
const MAX_CALLS_OF_ONE_CALLER: usize = 128;

struct Waiter {
    caller: Option<Arc<str>>,
    component: String,
    bytes: u64,
}

#[derive(Default)]
pub(super) struct WaitingCalls(Mutex<HashMap<u64, Waiter>>);

/// A call counts as waiting until this is dropped.
pub(super) struct Place<'a>(&'a WaitingCalls, u64);

impl WaitingCalls {
    /// None if too many wait, or those of this component would hold over `memory_limit`.
    pub fn enter(
        &self,
        caller: Option<Arc<str>>,
        component: &str,
        bytes: u64,
        memory_limit: u64,
    ) -> Option<Place<'_>> {
        let mut waiting = self.0.lock();
        let of_caller = waiting.values().filter(|it| it.caller == caller).count();
        let held: u64 =
            waiting.values().filter(|it| it.component == component).map(|it| it.bytes).sum();
        let fits = held == 0 || held + bytes <= memory_limit;
        (fits && waiting.len() < MAX_CALLS && of_caller < MAX_CALLS_OF_ONE_CALLER).then(|| {
            let id = rand::random();
            waiting.insert(id, Waiter { caller, component: component.into(), bytes });
            Place(self, id)
        })
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_or_component_cannot_take_every_place() {
        let waiting = WaitingCalls::default();
        let enter = |caller: &str, component, bytes| {
            waiting.enter(Some(caller.into()), component, bytes, 1000)
        };
        let flood: Vec<_> = (0..MAX_CALLS).filter_map(|_| enter("a", "one", 1)).collect();
        assert_eq!(flood.len(), MAX_CALLS_OF_ONE_CALLER);
        assert!(enter("b", "one", 1).is_some() && enter("b", "one", 900).is_none());
        assert!(enter("b", "two", 5000).is_some());
        let second: Vec<_> = (0..MAX_CALLS).filter_map(|_| enter("b", "one", 1)).collect();
        assert!(flood.len() + second.len() == MAX_CALLS && enter("c", "three", 1).is_none());
        drop((flood, second));
        assert!(enter("a", "one", 900).is_some());
    }
}
