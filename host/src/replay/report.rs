//! How a replay compares with its recording.

use std::fmt;

use belljar_telemetry::redact::clip;
use belljar_telemetry::terminal::{inert, inert_lines};
use serde::Serialize;

use super::Recorded;
use crate::recording::Ending;
use crate::sandbox::Departure;

pub const HOSTILE: &str =
    "A clean replay proves nothing about hostile code, which can tell that it is being replayed.";
/// Of the two sides of a difference, in characters: what is shown before it, and in all.
const LEAD: usize = 30;
const EXCERPT: usize = 160;

#[derive(Serialize)]
pub struct Report {
    pub id: String,
    pub tool: String,
    pub same: bool,
    result: Ending,
    /// In the order in which they happened. Each is inert.
    pub differences: Vec<String>,
    pub caveats: Vec<&'static str>,
    waterfall: String,
}

impl Report {
    pub(super) fn new(
        recorded: &Recorded,
        result: Ending,
        departures: Vec<Departure>,
        mut caveats: Vec<&'static str>,
        waterfall: String,
    ) -> Self {
        let departures = departures.into_iter().map(|departure| match departure {
            Departure::Extra(it) => {
                format!("A request that the recording does not have: {}", inert(&it))
            }
            Departure::Missing(it) => format!("A request that was not made again: {}", inert(&it)),
            Departure::Changed { part, was, is } => changed(&part, &was, &is),
        });
        let mut differences: Vec<_> = departures.collect();
        let whole = |it: &Ending| format!("{}: {}", it.kind, it.text);
        match &recorded.recording.ending {
            Some(was) if was.text.is_empty() && !recorded.recording.is_complete => differences
                .push("The recorded result was not kept, so it cannot be compared".into()),
            Some(was) if *was == result => {}
            Some(was) => differences.push(changed("the result", &whole(was), &whole(&result))),
            None => differences.push(format!(
                "The recorded call ended as {}, before the tool gave a result",
                recorded.call.labels.outcome
            )),
        }
        caveats.retain(|caveat| *caveat != HOSTILE || differences.is_empty());
        let (id, tool) = (hex::encode(recorded.call.id), recorded.call.labels.tool.clone());
        Self { id, tool, same: differences.is_empty(), result, differences, caveats, waterfall }
    }
}

/// Both sides, from just before they part.
fn changed(part: &str, was: &str, is: &str) -> String {
    let shared = was.chars().zip(is.chars()).take_while(|(a, b)| a == b).count();
    let skipped = shared.saturating_sub(LEAD);
    let excerpt = |text: &str| {
        let rest: String = text.chars().skip(skipped).take(EXCERPT + 1).collect();
        format!("{}{}", if skipped > 0 { "…" } else { "" }, inert(&clip(&rest, EXCERPT)))
    };
    format!("A change in {}:\n  was  {}\n  is   {}", inert(part), excerpt(was), excerpt(is))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", inert_lines(&self.result.to_string()), self.waterfall)?;
        match self.differences.as_slice() {
            [] => writeln!(f, "It did the same: every request and the result are as recorded.")?,
            all => {
                writeln!(f, "It did not do the same. The differences, from the first:")?;
                all.iter().try_for_each(|difference| writeln!(f, "{difference}"))?;
            }
        }
        self.caveats.iter().try_for_each(|caveat| writeln!(f, "Note: {caveat}"))
    }
}
