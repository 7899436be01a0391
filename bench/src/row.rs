//! One comparison: its contenders, measured in alternating rounds, and its targets.

use anyhow::{Error, Result};

use crate::lab::Lab;
use crate::line::{Entry, Line, Target};
use crate::peers::Peer;
use crate::server::Server;
use crate::stats::Samples;

pub const ROUNDS: u32 = 5;

/// Makes one round, and gives a figure for each metric.
pub type Run = Box<dyn Fn() -> Result<Vec<f64>>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Held to the targets.
    Subject,
    /// What subjects are compared with.
    Reference,
    /// Only reported.
    Beside,
}

struct Contender {
    name: String,
    role: Role,
    run: Run,
}

pub struct Row {
    work: String,
    /// Each one's unit and target.
    metrics: Vec<(&'static str, Target)>,
    contenders: Vec<Contender>,
    rounds: u32,
    rehearsed: bool,
}

impl From<Row> for Vec<Row> {
    fn from(row: Row) -> Self {
        vec![row]
    }
}

impl Row {
    pub fn new(work: &str, metrics: &[(&'static str, Target)]) -> Self {
        let (work, metrics) = (work.into(), metrics.into());
        Self { work, metrics, contenders: Vec::new(), rounds: ROUNDS, rehearsed: false }
    }

    pub fn subject(self, name: &str, run: impl Fn() -> Result<Vec<f64>> + 'static) -> Self {
        self.with(Role::Subject, name, Box::new(run))
    }

    pub fn reference(self, name: &str, run: impl Fn() -> Result<Vec<f64>> + 'static) -> Self {
        self.with(Role::Reference, name, Box::new(run))
    }

    pub fn with(mut self, role: Role, name: &str, run: Run) -> Self {
        self.contenders.push(Contender { name: name.into(), role, run });
        self
    }

    /// Adds Belljar and `peers`, all measured alike.
    pub fn race(
        self,
        lab: &Lab,
        belljar: Server,
        peers: &[Peer],
        run: impl Fn(Server) -> Run,
    ) -> Self {
        let row = self.subject("Belljar", run(belljar));
        peers.iter().fold(row, |row, peer| row.with(peer.role, peer.name, run((peer.server)(lab))))
    }

    /// For a slow row: how many rounds it has, unless the command line says.
    pub fn rounds(self, rounds: u32) -> Self {
        Self { rounds, ..self }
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
    pub fn measure(&self, rounds: Option<u32>, fail: &mut impl FnMut(Error)) -> Vec<Line> {
        let mut counted = vec![Vec::new(); self.contenders.len()];
        let mut order: Vec<_> = self.contenders.iter().enumerate().collect();
        for round in u32::from(!self.rehearsed)..=rounds.unwrap_or(self.rounds) {
            for (index, contender) in &order {
                match (contender.run)() {
                    Ok(figures) => counted[*index].extend((round > 0).then_some(figures)),
                    Err(error) => fail(error.context(format!("{}, round {round}", contender.name))),
                }
            }
            order.reverse();
        }

        let line = |(metric, &(unit, target)): (usize, _)| {
            let entries = |role| {
                let all = self.contenders.iter().zip(&counted);
                all.filter(|(contender, _)| contender.role == role)
                    .filter_map(|(contender, rounds)| {
                        let samples = Samples::new(rounds.iter().map(|it| it[metric]).collect())?;
                        Some(Entry { name: contender.name.clone(), samples })
                    })
                    .collect()
            };
            let (subjects, references) = (entries(Role::Subject), entries(Role::Reference));
            let (work, beside) = (self.work.clone(), entries(Role::Beside));
            let complete = (self.contenders.iter().zip(&counted))
                .all(|(contender, rounds)| contender.role != Role::Reference || !rounds.is_empty());
            Line { work, unit, target, subjects, references, beside, complete }
        };
        self.metrics.iter().enumerate().map(line).collect()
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
            .with(Role::Beside, "native", Box::new(|| Ok(vec![900.0, 1.0])))
    }

    #[test]
    fn each_metric_is_held_to_its_own_best_reference() {
        let lines = row().measure(Some(3), &mut |error| panic!("{error}"));
        let verdict = |line: &Line| (line.ratio(&line.subjects[0]), line.is_met(&line.subjects[0]));
        assert_eq!(verdict(&lines[0]), (Some(3.0), Some(true)));
        assert_eq!(verdict(&lines[1]), (Some(1.5), Some(false)));
    }

    #[test]
    fn a_reference_that_never_ran_leaves_no_ratio() {
        let mut failures = 0;
        let row = row().reference("broken", || Err(Error::msg("no")));
        let lines = row.measure(Some(2), &mut |_| failures += 1);
        assert_eq!((failures, lines[0].ratio(&lines[0].subjects[0])), (2, None));
    }
}
