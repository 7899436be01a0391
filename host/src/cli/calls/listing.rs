//! Past calls as a table, or as JSON.

use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use belljar_history::Found;
use belljar_telemetry::terminal::{inert, inert_lines};
use belljar_telemetry::waterfall::readable;
use serde::Serialize;

use crate::history::Denial;
use crate::recording::Recording;

#[derive(Serialize)]
pub struct Call {
    id: String,
    trace_id: String,
    started: String,
    duration_ms: f64,
    method: String,
    tool: Option<String>,
    component: Option<String>,
    caller: Option<String>,
    outcome: String,
    cause: Option<String>,
    mark: Option<String>,
    denials: Vec<Denial>,
    folder: String,
    recorded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recording: Option<Recording>,
}

impl From<Found> for Call {
    fn from(Found { entry, folder, .. }: Found) -> Self {
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        let started = UNIX_EPOCH + Duration::from_nanos(entry.started);
        Self {
            id: hex::encode(entry.id),
            trace_id: hex::encode(entry.trace_id),
            started: humantime::format_rfc3339_micros(started).to_string(),
            duration_ms: entry.duration as f64 / 1e6,
            denials: Denial::kept_in(&entry),
            method: entry.labels.method,
            tool: given(entry.labels.tool),
            component: given(entry.labels.component),
            caller: given(entry.labels.caller),
            outcome: entry.labels.outcome,
            cause: entry.cause,
            mark: given(entry.labels.mark),
            folder,
            recorded: entry.labels.recorded,
            recording: None,
        }
    }
}

impl Call {
    fn cells(&self) -> [String; 6] {
        let why = self.denials.first().map(|denial| &denial.what).or(self.cause.as_ref());
        let mut outcome = self.outcome.clone();
        outcome.extend(self.mark.iter().map(|mark| format!(" ({mark})")));
        outcome.extend(self.recorded.then_some(" (recorded)"));
        outcome.extend(why.and_then(|why| why.lines().next()).map(|why| format!(": {why}")));
        [
            self.id.clone(),
            self.started[.."2027-01-04T15:00:00".len()].replace('T', " "),
            self.tool.clone().unwrap_or_else(|| "?".into()),
            self.caller.clone().unwrap_or_else(|| "-".into()),
            readable(Duration::from_secs_f64(self.duration_ms / 1e3)),
            outcome,
        ]
        .map(|cell| inert(&cell).into())
    }
}

#[derive(Serialize)]
pub struct Calls(pub Vec<Call>);

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "No such call is in the history.");
        }
        let header = ["ID", "STARTED (UTC)", "TOOL", "CALLER", "TOOK", "OUTCOME"].map(String::from);
        let rows: Vec<_> = [header].into_iter().chain(self.0.iter().map(Call::cells)).collect();
        let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
        let [tools, callers, times] = [2, 3, 4].map(width);
        rows.iter().try_for_each(|[id, started, tool, caller, took, outcome]| {
            writeln!(
                f,
                "{id:16}  {started:19}  {tool:tools$}  {caller:callers$}  {took:>times$}  {outcome}"
            )
        })?;
        let mut recordings = self.0.iter().filter_map(|call| call.recording.as_ref());
        recordings.try_for_each(|it| write!(f, "\n{}", inert_lines(&it.to_string())))
    }
}
