//! One comparison: its contenders, measured in alternating rounds, and its targets.

use anyhow::{Error, Result};

use crate::stats::Samples;

#[derive(Clone, Copy)]
pub enum Target {
    /// More is better, and the ratio to the best reference should reach this.
    RatioAtLeast(f64),
    /// Less is better, and the ratio to the best reference should not pass this.
    RatioAtMost(f64),
    /// Less is better, and the figure itself should not pass this.
    AtMost(f64),
}

struct Contender {
    name: String,
    is_subject: bool,
    /// One round: a figure for each metric.
    run: Box<dyn Fn() -> Result<Vec<f64>>>,
}

pub struct Row {
    work: &'static str,
    /// Each one's unit and target.
    metrics: Vec<(&'static str, Target)>,
    contenders: Vec<Contender>,
    rehearsed: bool,
}

impl Row {
    pub fn new(work: &'static str, metrics: &[(&'static str, Target)]) -> Self {
        Self { work, metrics: metrics.into(), contenders: Vec::new(), rehearsed: false }
    }

    /// Adds a contender that is held to the targets.
    pub fn subject(self, name: &str, run: impl Fn() -> Result<Vec<f64>> + 'static) -> Self {
        self.with(Contender { name: name.into(), is_subject: true, run: Box::new(run) })
    }

    /// Adds a contender that subjects are compared with.
    pub fn reference(self, name: &str, run: impl Fn() -> Result<Vec<f64>> + 'static) -> Self {
        self.with(Contender { name: name.into(), is_subject: false, run: Box::new(run) })
    }

    fn with(mut self, contender: Contender) -> Self {
        self.contenders.push(contender);
        self
    }

    /// Begins with a round that only fills the caches.
    pub fn rehearsed(self) -> Self {
        Self { rehearsed: true, ..self }
    }

    pub fn only(mut self, name: &str) -> Self {
        self.contenders.retain(|contender| contender.name.contains(name));
        self
    }

    /// A round that fails is left out, and goes to `fail`.
    pub fn measure(&self, rounds: u32, fail: &mut impl FnMut(Error)) -> Vec<Line> {
        let mut counted = vec![Vec::new(); self.contenders.len()];
        let mut order: Vec<_> = self.contenders.iter().enumerate().collect();
        for round in u32::from(!self.rehearsed)..=rounds {
            for (index, contender) in &order {
                match (contender.run)() {
                    Ok(figures) => counted[*index].extend((round > 0).then_some(figures)),
                    Err(error) => fail(error.context(format!("{}, round {round}", contender.name))),
                }
            }
            order.reverse();
        }

        let line = |(metric, &(unit, target)): (usize, _)| {
            let entries = |is_subject| {
                let all = self.contenders.iter().zip(&counted);
                all.filter(|(contender, _)| contender.is_subject == is_subject)
                    .filter_map(|(contender, rounds)| {
                        let samples = Samples::new(rounds.iter().map(|it| it[metric]).collect())?;
                        Some(Entry { name: contender.name.clone(), samples })
                    })
                    .collect()
            };
            let (subjects, references) = (entries(true), entries(false));
            let complete = counted.iter().all(|rounds| !rounds.is_empty());
            Line { work: self.work, unit, target, subjects, references, complete }
        };
        self.metrics.iter().enumerate().map(line).collect()
    }
}

pub struct Entry {
    pub name: String,
    pub samples: Samples,
}

/// The outcome for one metric of a row.
pub struct Line {
    pub work: &'static str,
    pub unit: &'static str,
    pub target: Target,
    pub subjects: Vec<Entry>,
    pub references: Vec<Entry>,
    /// Whether every contender has a figure. If not, the best may be missing.
    complete: bool,
}

impl Line {
    /// The subject's median over the best reference's.
    pub fn ratio(&self, subject: &Entry) -> Option<f64> {
        let medians = self.references.iter().map(|entry| entry.samples.median());
        let best = match self.target {
            Target::RatioAtLeast(_) => medians.reduce(f64::max),
            Target::RatioAtMost(_) => medians.reduce(f64::min),
            Target::AtMost(_) => None,
        };
        best.filter(|_| self.complete).map(|best| subject.samples.median() / best)
    }

    pub fn is_met(&self, subject: &Entry) -> Option<bool> {
        Some(match self.target {
            Target::RatioAtLeast(least) => self.ratio(subject)? >= least,
            Target::RatioAtMost(most) => self.ratio(subject)? <= most,
            Target::AtMost(most) => subject.samples.median() <= most,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row() -> Row {
        Row::new("work", &[("rate", Target::RatioAtLeast(2.5)), ("time", Target::RatioAtMost(1.0))])
            .subject("ours", || Ok(vec![90.0, 30.0]))
            .reference("quick", || Ok(vec![10.0, 20.0]))
            .reference("wide", || Ok(vec![30.0, 60.0]))
    }

    #[test]
    fn each_metric_is_held_to_its_own_best_reference() {
        let lines = row().measure(3, &mut |error| panic!("{error}"));
        let verdict = |line: &Line| (line.ratio(&line.subjects[0]), line.is_met(&line.subjects[0]));
        assert_eq!(verdict(&lines[0]), (Some(3.0), Some(true)));
        assert_eq!(verdict(&lines[1]), (Some(1.5), Some(false)));
    }

    #[test]
    fn a_reference_that_never_ran_leaves_no_ratio() {
        let mut failures = 0;
        let row = row().reference("broken", || Err(Error::msg("no")));
        let lines = row.measure(2, &mut |_| failures += 1);
        assert_eq!((failures, lines[0].ratio(&lines[0].subjects[0])), (2, None));
    }
}
