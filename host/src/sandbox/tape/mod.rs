//! What a call saw of the world, noted as it runs or given back to it in a replay.
//!
//! Clocks, randomness, HTTP, the store and the client's answers each ask the tape first, if the call has one.

mod effects;
mod errors;
mod mask;
mod play;
mod store;
mod take;

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

pub use self::effects::Effects;
use self::effects::Place;
pub use self::mask::Mask;
pub use self::play::Departure;

/// What one reading of a clock counts against the size limit.
const READING_BYTES: usize = 20;

#[derive(Clone, Copy)]
pub enum Clock {
    Wall,
    Monotonic,
}

#[derive(Clone)]
pub struct Tape {
    is_playing: bool,
    reel: Arc<Mutex<Reel>>,
}

#[derive(Default)]
struct Reel {
    effects: Effects,
    place: Place,
    /// Bytes that may still be noted. None once something did not fit.
    room: Option<usize>,
    draws: u64,
    answers_given: usize,
    /// In a replay: each clock's last reading, and what the real one said then.
    anchors: [Option<(Duration, Duration)>; 2],
    /// In a replay: which exchanges have been asked for, and where the tool left the recording.
    asked: Vec<bool>,
    departures: Vec<Departure>,
    is_adrift: bool,
}

impl Reel {
    fn fits(&mut self, bytes: usize) -> bool {
        self.room = self.room.and_then(|room| room.checked_sub(bytes));
        self.room.is_some()
    }
}

impl Tape {
    /// One that notes up to `room` bytes.
    pub fn blank(room: usize) -> Self {
        let effects =
            Effects { seed: hex::encode(rand::random::<[u8; 32]>()), ..Effects::default() };
        let reel = Reel { effects, room: Some(room), ..Reel::default() };
        Self { is_playing: false, reel: Arc::new(reel.into()) }
    }

    pub fn playing(effects: Effects) -> Self {
        let reel = Reel { asked: vec![false; effects.exchanges.len()], effects, ..Reel::default() };
        Self { is_playing: true, reel: Arc::new(reel.into()) }
    }

    fn reel(&self) -> MutexGuard<'_, Reel> {
        self.reel.lock()
    }

    /// Takes `bytes` of its room for something that is kept beside it.
    pub fn fits(&self, bytes: usize) -> bool {
        self.reel().fits(bytes)
    }

    /// What it has noted, and whether that is everything.
    pub fn finish(&self) -> (Effects, bool) {
        let mut reel = self.reel();
        (std::mem::take(&mut reel.effects), reel.room.take().is_some())
    }

    /// What the tool is told when `clock` really says `real`.
    pub(super) fn read(&self, clock: Clock, real: Duration) -> Duration {
        let (mut reel, which) = (self.reel(), clock as usize);
        let next = reel.place.readings[which];
        reel.place.readings[which] += 1;
        if self.is_playing {
            if let Some(&reading) = reel.effects.clocks[which].get(next) {
                reel.anchors[which] = Some((Duration::from_nanos(reading), real));
            }
        } else if reel.fits(READING_BYTES) {
            reel.effects.clocks[which].push(real.as_nanos() as u64);
        }
        drop(reel);
        self.shift(clock, real)
    }

    /// In a replay, time runs on from the last reading, so that timers keep their lengths.
    pub(super) fn shift(&self, clock: Clock, real: Duration) -> Duration {
        let anchor = self.reel().anchors[clock as usize];
        anchor.map_or(real, |(reading, then)| reading + real.saturating_sub(then))
    }

    /// Hashes of the seed and a counter, so that a recording needs only the seed.
    pub(super) fn fill_random(&self, bytes: &mut [u8]) {
        let mut reel = self.reel();
        for piece in bytes.chunks_mut(SHA256.output_len) {
            reel.draws += 1;
            let input = [reel.effects.seed.as_bytes(), &reel.draws.to_le_bytes()].concat();
            piece.copy_from_slice(&digest(&SHA256, &input).as_ref()[..piece.len()]);
        }
    }

    /// The client's answer to a question, which a replay does not ask.
    pub(super) async fn answer(
        &self,
        asking: impl Future<Output = Result<Value, String>>,
    ) -> Result<Value, String> {
        if self.is_playing {
            let mut reel = self.reel();
            reel.answers_given += 1;
            let answer = reel.effects.answers.get(reel.answers_given - 1).cloned();
            drop(reel);
            return answer.unwrap_or_else(|| {
                self.depart(Departure::Extra("a question to the client".into()));
                Err("the recording has no answer".into())
            });
        }
        let answer = asking.await;
        let mut reel = self.reel();
        if reel.fits(answer.as_ref().map_or(0, |it| it.to_string().len())) {
            reel.effects.answers.push(answer.clone());
        }
        answer
    }

    pub(super) fn is_playing(&self) -> bool {
        self.is_playing
    }
}
