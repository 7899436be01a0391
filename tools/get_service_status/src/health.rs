//! Reads the health documents that real services publish.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

const MAX_DEPENDENCIES: usize = 30;
const MAX_DEPTH: usize = 4;
const TEXT_CHARS: usize = 300;

const STATUS_KEYS: &[&str] = &["status", "state", "health", "healthy", "ok"];
const MESSAGE_KEYS: &[&str] = &["message", "output", "error", "reason", "description"];
/// Ours; Spring Boot's; the IETF draft's and MicroProfile's; ASP.NET's; Terminus's.
const DEPENDENCY_KEYS: &[&str] = &["dependencies", "components", "checks", "entries", "details"];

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

#[derive(Debug, Serialize, JsonSchema)]
pub struct Health {
    pub service: String,
    pub status: Status,
    /// What the health endpoint answered with.
    pub http_status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The service's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// What it relies on, worst first.
    pub dependencies: Vec<Dependency>,
    /// How many more dependencies there are, none worse than those listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies_left_out: Option<usize>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Dependency {
    pub name: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// `None` if the reply says nothing about the service's health, as a 404 or a login page does.
pub fn read(service: &str, http_status: u16, body: &str) -> Option<Health> {
    let body = body.trim_start_matches('\u{feff}').trim();
    let document = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    let stated = status_of(&document);
    let status = match (http_status, stated) {
        (500.., None | Some(Status::Healthy | Status::Unknown)) => Status::Unhealthy,
        // Some frameworks report a failing dependency as 424.
        (200..300 | 424 | 500.., Some(stated)) => stated,
        // A web page is more often a catch-all route than a health check.
        (200..300, None) if body.starts_with('<') => Status::Unknown,
        (200..300, None) => Status::Healthy,
        _ => return None,
    };

    let mut dependencies = Vec::new();
    collect(&document, "", MAX_DEPTH, &mut dependencies);
    dependencies.sort_by_key(|dependency| dependency.status);
    let left_out = dependencies.len().saturating_sub(MAX_DEPENDENCIES);
    dependencies.truncate(MAX_DEPENDENCIES);
    // A body that was not understood is shown, so that the reader can judge.
    let unread = matches!(stated, None | Some(Status::Unknown)) && dependencies.is_empty();
    let raw = (!body.is_empty() && (unread || document.is_string())).then(|| clip(body));
    Some(Health {
        service: service.to_owned(),
        status,
        http_status,
        version: text_of(&document, &["releaseId", "version"]),
        message: message_of(&document).or(raw),
        dependencies,
        dependencies_left_out: (left_out > 0).then_some(left_out),
    })
}

fn status_of(value: &Value) -> Option<Status> {
    match value {
        Value::Bool(true) => Some(Status::Healthy),
        Value::Bool(false) => Some(Status::Unhealthy),
        Value::String(word) => named(word),
        Value::Object(fields) => STATUS_KEYS.iter().find_map(|key| {
            let field = fields.get(*key)?;
            status_of(field).or(field.is_string().then_some(Status::Unknown))
        }),
        _ => None,
    }
}

/// The status that a text is, or opens with, as in `DOWN: no database`.
fn named(text: &str) -> Option<Status> {
    let word = text.split([':', ',', '.', '!', '\n']).next()?.trim();
    Some(match word.to_ascii_lowercase().replace([' ', '-'], "_").as_str() {
        "healthy" | "ok" | "up" | "pass" | "passing" | "green" | "serving" | "ready" | "alive"
        | "running" | "operational" | "success" => Status::Healthy,
        "degraded" | "warn" | "warning" | "yellow" => Status::Degraded,
        "unhealthy" | "down" | "fail" | "failed" | "failing" | "error" | "critical" | "red"
        | "out_of_service" | "not_serving" | "not_ready" | "not_ok" | "unavailable" => {
            Status::Unhealthy
        }
        "pending" | "starting" | "initializing" => Status::Pending,
        "unknown" => Status::Unknown,
        _ => return None,
    })
}

fn collect(parent: &Value, prefix: &str, depth: usize, found: &mut Vec<Dependency>) {
    // Spring Boot's `details` also holds facts, such as `"exists": true`, that are not checks.
    let is_check = |key: &str, check: &Value| key != "details" || check.is_object();
    for key in DEPENDENCY_KEYS {
        for (name, check) in members(&parent[*key]) {
            let Some(status) = status_of(check).filter(|_| is_check(key, check)) else { continue };
            let name = clip(&format!("{prefix}{name}"));
            if depth > 0 {
                collect(check, &format!("{name}/"), depth - 1, found);
            }
            found.push(Dependency { name, status, message: message_of(check) });
        }
    }
}

/// The checks in a list, a map, or a map of lists, with their names.
fn members(checks: &Value) -> Vec<(String, &Value)> {
    match checks {
        Value::Array(list) => list
            .iter()
            .map(|check| (text_of(check, &["name", "id"]).unwrap_or_default(), check))
            .collect(),
        Value::Object(map) => map
            .iter()
            .flat_map(|(name, entry)| {
                let list = entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
                list.iter().map(move |check| match text_of(check, &["componentId"]) {
                    Some(id) if list.len() > 1 => (format!("{name}/{id}"), check),
                    _ => (name.clone(), check),
                })
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn message_of(value: &Value) -> Option<String> {
    text_of(value, MESSAGE_KEYS).or_else(|| text_of(&value["details"], MESSAGE_KEYS))
}

fn text_of(value: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| value[*key].as_str().filter(|text| !text.is_empty())).map(clip)
}

fn clip(text: &str) -> String {
    upstream::clip(text, TEXT_CHARS)
}
