//! The mock's answers, made from what the tools returned.

use serde_json::Value;

use crate::conversation::{Exchange, ToolResult, Turn};

pub const ERRORS: &str = "errors";

/// `Null` if the result is not JSON.
pub fn document(result: &ToolResult) -> Value {
    serde_json::from_str(&result.text).unwrap_or_default()
}

pub fn quote(exchanges: &[Exchange]) -> Turn {
    let lines = exchanges.iter().map(|(call, result)| {
        let verb = if result.is_error { "failed" } else { "returned" };
        format!("{} {verb}: {}", call.name, result.text)
    });
    Turn::saying(lines.collect::<Vec<_>>().join("\n"))
}

pub fn survey(exchanges: &[Exchange]) -> Turn {
    let findings: Vec<_> = exchanges.iter().map(|(_, result)| health(result)).collect();
    Turn::saying(findings.join("\n\n"))
}

/// `metrics` comes with the symptom that it measures.
pub fn findings(
    status: Option<&ToolResult>,
    metrics: Option<(&str, &ToolResult)>,
    runbooks: Option<&ToolResult>,
) -> Turn {
    let lines = [
        status.map(health),
        metrics.map(|(symptom, result)| figures(symptom, result)),
        runbooks.map(advice),
    ];
    Turn::saying(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn health(result: &ToolResult) -> String {
    if result.is_error {
        return format!("Unknown, since the check failed: {}", result.text);
    }
    let health = document(result);
    let Some(status) = health["status"].as_str() else { return result.text.clone() };
    let mut line = format!(
        "The {} service is {status}. {}",
        text(&health["service"]),
        text(&health["message"])
    );
    let dependencies = health["dependencies"].as_array().into_iter().flatten();
    for dependency in dependencies.filter(|dependency| dependency["status"] != "healthy") {
        let [name, status, message] =
            ["name", "status", "message"].map(|key| text(&dependency[key]));
        line += &format!("\nIt depends on {name}, which is {status}: {message}.");
    }
    line
}

fn figures(symptom: &str, result: &ToolResult) -> String {
    match document(result)["series"][0]["value"].as_f64() {
        Some(ratio) if symptom == ERRORS => {
            format!("Over five minutes, {:.2}% of its requests failed.", ratio * 100.0)
        }
        Some(seconds) => format!("Over five minutes, its p95 latency is {:.0} ms.", seconds * 1e3),
        None if result.is_error => {
            format!("I could not confirm this with metrics: {}", result.text)
        }
        None => "There are no metrics for it.".into(),
    }
}

fn advice(result: &ToolResult) -> String {
    let best = &document(result)["results"][0];
    match best["title"].as_str() {
        Some(title) => format!("Next, follow \"{title}\" ({}).", text(&best["path"])),
        None if result.is_error => format!("I could not search the runbooks: {}", result.text),
        None => "No runbook covers this.".into(),
    }
}
