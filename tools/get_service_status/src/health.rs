//! Reads the health documents that real services publish.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::status::{Status, field, status_of};

const MAX_DEPENDENCIES: usize = 30;
const MAX_DEPTH: usize = 4;
const TEXT_CHARS: usize = 300;

const MESSAGE_KEYS: &[&str] = &["message", "output", "error", "reason", "description", "exception"];
/// Ours; Spring Boot's and Statuspage's; the IETF draft's and MicroProfile's; ASP.NET's two; Terminus's.
const DEPENDENCY_KEYS: &[&str] =
    &["dependencies", "components", "checks", "entries", "results", "details"];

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
    let parsed = serde_json::from_str(body).ok().or_else(|| kubernetes_checks(body));
    let is_prose = parsed.is_none() && !body.starts_with(['<', '{', '[']);
    let document = parsed.unwrap_or_else(|| Value::from(body));
    let stated = status_of(&document);
    let status = match (http_status, stated) {
        (500.., None | Some(Status::Healthy | Status::Unknown)) => Status::Unhealthy,
        // Some frameworks report a failing dependency as 424.
        (200..300 | 424 | 500.., Some(stated)) => stated,
        (200..300, None) if is_prose => Status::Healthy,
        // JSON may say anything, and a web page is more often a catch-all route than a check.
        (200..300, None) => Status::Unknown,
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

/// The lines of `/readyz?verbose`, such as `[-]etcd failed: reason withheld`, as a document.
fn kubernetes_checks(body: &str) -> Option<Value> {
    let check = |line: &str| {
        let passed = line.starts_with("[+]");
        let line = line.strip_prefix(if passed { "[+]" } else { "[-]" })?;
        let (name, said) = line.split_once(' ').unwrap_or((line, ""));
        Some(json!({"name": name, "ok": passed, "message": if passed { "" } else { said }}))
    };
    let checks: Vec<Value> = body.lines().filter_map(check).collect();
    let passed = checks.iter().all(|check| check["ok"] == true);
    (!checks.is_empty()).then(|| json!({"ok": passed, "checks": checks}))
}

fn collect(parent: &Value, prefix: &str, depth: usize, found: &mut Vec<Dependency>) {
    // Spring Boot's `details` also holds facts, such as `"exists": true`, that are not checks.
    let is_check = |key: &str, check: &Value| key != "details" || check.is_object();
    for key in DEPENDENCY_KEYS {
        for (name, check) in field(parent, key).map(members).unwrap_or_default() {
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
            .map(|check| (text_of(check, &["name", "id", "key"]).unwrap_or_default(), check))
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
    let places = [Some(value), field(value, "details"), field(value, "status")];
    places.into_iter().find_map(|place| text_of(place?, MESSAGE_KEYS))
}

fn text_of(value: &Value, keys: &[&str]) -> Option<String> {
    keys.iter()
        .find_map(|key| field(value, key)?.as_str().filter(|text| !text.is_empty()))
        .map(clip)
}

fn clip(text: &str) -> String {
    upstream::clip(text, TEXT_CHARS)
}
