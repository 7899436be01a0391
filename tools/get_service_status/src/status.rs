//! The words, and the places in a document, with which services state their health.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

const STATUS_KEYS: &[&str] = &["status", "state", "health", "healthy", "ok", "indicator"];

// Worst first, which is the order that dependencies are listed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Unhealthy,
    Degraded,
    Pending,
    Unknown,
    Healthy,
}

/// The member called `key`, in any case: ASP.NET writes `Status`.
pub fn field<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    let mut members = value.as_object()?.iter();
    value.get(key).or_else(|| Some(members.find(|(name, _)| name.eq_ignore_ascii_case(key))?.1))
}

/// `None` if the value makes no statement; `Unknown` if it makes one that is not understood.
pub fn status_of(value: &Value) -> Option<Status> {
    match value {
        Value::Bool(true) => Some(Status::Healthy),
        Value::Bool(false) => Some(Status::Unhealthy),
        Value::String(word) => named(word),
        _ => {
            let stated = || STATUS_KEYS.iter().filter_map(|key| Some((*key, field(value, key)?)));
            let read = stated().filter_map(|(key, field)| match (key, field.as_str()) {
                // Statuspage's word for "no incident".
                ("indicator", Some("none")) => Some(Status::Healthy),
                (_, Some(word)) => Some(named(word).unwrap_or(Status::Unknown)),
                _ => status_of(field),
            });
            // A process can be "running" and its health "red", so any bad news comes first.
            let read = read.min_by_key(|status| *status >= Status::Unknown);
            read.or(stated().next().map(|_| Status::Unknown))
        }
    }
}

/// The status that a text is, or opens with, as in `DOWN: no database`.
fn named(text: &str) -> Option<Status> {
    let word = text.split([':', ',', '.', '!', '\n']).next()?.trim();
    Some(match word.to_ascii_lowercase().replace([' ', '-'], "_").as_str() {
        "healthy" | "ok" | "up" | "pass" | "passing" | "green" | "serving" | "ready" | "alive"
        | "running" | "operational" | "success" | "true" | "pong" => Status::Healthy,
        "degraded"
        | "warn"
        | "warning"
        | "yellow"
        | "minor"
        | "degraded_performance"
        | "partial_outage"
        | "maintenance"
        | "under_maintenance" => Status::Degraded,
        "unhealthy" | "down" | "fail" | "failed" | "failing" | "error" | "critical" | "red"
        | "out_of_service" | "not_serving" | "not_ready" | "not_ok" | "unavailable" | "false"
        | "major" | "major_outage" => Status::Unhealthy,
        "pending" | "starting" | "initializing" => Status::Pending,
        "unknown" => Status::Unknown,
        _ => return None,
    })
}
