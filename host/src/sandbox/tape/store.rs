//! Noting what a call did with its store, and answering from that in a replay.

use super::effects::{Body, StoreUse};
use super::{Departure, Mask, Tape};
use crate::sandbox::store::{Action, Operation, Refusal, Reply};

/// What a use takes beside its text.
const OVERHEAD: usize = 100;

impl Tape {
    /// A replay never calls `reach`. An opening that succeeds does nothing, so it is not noted.
    pub(in crate::sandbox) async fn store<F: Future<Output = Result<Reply, Refusal>>>(
        &self,
        operation: Operation,
        reach: impl FnOnce(Operation) -> F,
    ) -> Result<Reply, Refusal> {
        let is_opening = matches!(operation.action, Action::Open);
        let mut made = StoreUse {
            what: operation.to_string(),
            keys: operation.keys.clone(),
            given: operation.values.iter().cloned().map(Body).collect(),
            ..StoreUse::default()
        };
        if self.is_playing {
            return self.play_store(made, is_opening);
        }
        let answer = reach(operation).await;
        match &answer {
            Ok(_) if is_opening => return answer,
            Ok(Reply { values, number }) => {
                made.found = values.iter().map(|it| it.clone().map(Body)).collect();
                made.number = *number;
            }
            Err(refusal) => made.refusal = Some(refusal.clone()),
        }
        let values: usize = made.values().map(|it| it.0.len() + 4).sum();
        let mut reel = self.reel();
        if reel.fits(OVERHEAD + made.what.len() + values) {
            reel.effects.store.push_back(made);
        }
        answer
    }

    /// Takes the first such use off the tape, so that what is left was never asked for.
    fn play_store(&self, mut made: StoreUse, is_opening: bool) -> Result<Reply, Refusal> {
        Mask::default().store_use(&mut made);
        let mut reel = self.reel();
        let uses = &mut reel.effects.store;
        let recorded =
            uses.iter().position(|it| it.what == made.what).and_then(|at| uses.remove(at));
        drop(reel);
        let Some(StoreUse { given, found, number, refusal, .. }) = recorded else {
            if is_opening {
                return Ok(Reply::default());
            }
            self.depart(Departure::Extra(made.what));
            return Err(Refusal::Invalid("the recording has no answer".into()));
        };
        for (was, is) in given.into_iter().zip(made.given) {
            self.compare(format!("a value of {}", made.what), was.readable(), is.readable());
        }
        let values = found.into_iter().map(|it| Some(it?.0)).collect();
        refusal.map_or(Ok(Reply { values, number }), Err)
    }
}
