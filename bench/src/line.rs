//! The outcome for one metric of a row, and whether it meets its target.

use crate::stats::Samples;

#[derive(Clone, Copy)]
pub enum Target {
    /// More is better, and the ratio to the best reference should reach this.
    RatioAtLeast(f64),
    /// Less is better, as for all below, and the ratio to the best reference should not pass this.
    RatioAtMost(f64),
    /// The figure itself should not pass this.
    AtMost(f64),
    /// The figure should not pass the best reference's by more than this.
    AddsAtMost(f64),
    /// The subject has ten times the reference's job, and may cost ten times as much.
    Linear,
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub samples: Samples,
}

pub struct Line {
    pub work: String,
    pub unit: &'static str,
    pub target: Target,
    pub subjects: Vec<Entry>,
    pub references: Vec<Entry>,
    pub beside: Vec<Entry>,
    /// Whether every reference has a figure. If not, the best may be missing.
    pub complete: bool,
}

impl Line {
    /// All but the subjects.
    pub fn others(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.references.iter().chain(&self.beside)
    }

    pub fn best(&self) -> Option<&Entry> {
        let order = |a: &&Entry, b: &&Entry| a.samples.median().total_cmp(&b.samples.median());
        let best = match self.target {
            Target::RatioAtLeast(_) => self.references.iter().max_by(order),
            _ => self.references.iter().min_by(order),
        };
        best.filter(|_| self.complete)
    }

    /// The subject's median over the best reference's.
    pub fn ratio(&self, subject: &Entry) -> Option<f64> {
        Some(subject.samples.median() / self.best()?.samples.median()).filter(|it| it.is_finite())
    }

    /// The subject's median less the best reference's.
    pub fn excess(&self, subject: &Entry) -> Option<f64> {
        Some(subject.samples.median() - self.best()?.samples.median())
    }

    pub fn is_met(&self, subject: &Entry) -> Option<bool> {
        Some(match self.target {
            Target::RatioAtLeast(least) => self.ratio(subject)? >= least,
            Target::RatioAtMost(most) => self.ratio(subject)? <= most,
            Target::AtMost(most) => subject.samples.median() <= most,
            Target::AddsAtMost(most) => self.excess(subject)? <= most,
            Target::Linear => self.ratio(subject)? <= 10.0,
        })
    }
}
