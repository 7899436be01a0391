//! Reading a provider's error, which may come with any status, or in the middle of a stream.

use http::HeaderMap;
use serde_json::Value;

use super::failure::{Failure, retry_after};

const SPEND_LIMIT: [&str; 4] = ["insufficient_quota", "spend_limit", "billing", "budget_exceeded"];
const OVERFLOW: [&str; 5] =
    ["context length", "context_length", "context size", "context window", "prompt is too long"];
/// The status that an error of each kind has when it is not inside a 200.
const STATUSES: [(&str, u16); 6] = [
    ("rate_limit", 429),
    ("overloaded", 529),
    ("server_error", 500),
    ("api_error", 500),
    ("unavailable", 503),
    ("timeout", 504),
];

/// The error in a reply or an event, if it holds one. Null if the provider gave no words.
pub fn error_in(document: &Value) -> Option<&Value> {
    // Gemini puts its error in a list.
    let document = document.get(0).unwrap_or(document);
    let choice = &document["choices"][0];
    let stated = [&document["error"], &choice["error"], &document["response"]["error"]];
    let failed = choice["finish_reason"] == "error" || document["status"] == "failed";
    (stated.into_iter().find(|it| it.is_object() || it.as_str().is_some_and(|it| !it.is_empty())))
        .or((document["type"] == "error" || document["object"] == "error").then_some(document))
        .or(failed.then_some(&Value::Null))
}

/// What the provider said, with what a gateway quotes from the provider behind it.
pub fn words(error: &Value) -> String {
    match (error["message"].as_str().or(error.as_str()), error["metadata"]["raw"].as_str()) {
        (Some(message), Some(raw)) => format!("{message}: {raw}"),
        (Some(message), None) => message.into(),
        (None, _) if error.is_null() => "it gave no reason".into(),
        (None, _) => error.to_string(),
    }
}

/// A failure whose message is only the remedy. `status` is `None` for an error inside a 200.
pub fn judge(status: Option<u16>, headers: &HeaderMap, error: &Value, key: &str) -> Failure {
    let labels = [&error["type"], &error["code"], &error["details"]["error_code"]];
    let is = |word: &str| labels.iter().any(|it| it.as_str().is_some_and(|it| it.contains(word)));
    let stated = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let status = (status.or(stated.filter(|code| (400..600).contains(code))))
        .or_else(|| STATUSES.into_iter().find(|(word, _)| is(word)).map(|(_, status)| status));
    let out_of_credit = status == Some(402) || SPEND_LIMIT.into_iter().any(is);
    let said = words(error).to_lowercase();
    let overflow = OVERFLOW.into_iter().any(|word| is(word) || said.contains(word));
    // A reply that broke off with no label was at least begun, so the request is sound.
    let broke_off = status.is_none() && labels.iter().all(|it| it.is_null());
    let passing = (broke_off || matches!(status, Some(408 | 409 | 429 | 500..))) && !overflow;
    let retry_after = retry_after(headers);
    let remedy = match (status, retry_after) {
        _ if out_of_credit => "check the account's credit and spend limit".into(),
        _ if overflow => "lower --max-result-chars or LLM_MAX_TOKENS, or narrow --allow".into(),
        (Some(401 | 403), _) => format!("check {key}"),
        (Some(300..=399 | 404), _) => "check LLM_MODEL and LLM_BASE_URL".into(),
        (Some(413), _) => "lower --max-result-chars".into(),
        (_, Some(wait)) => format!("try again in {:.0} s", wait.as_secs_f64().ceil()),
        _ if passing => "try again later".into(),
        _ if said.contains("/v1/responses") => "set LLM_API=responses".into(),
        _ if said.contains("stream") => "try LLM_STREAM=off".into(),
        _ if said.contains("max_tokens") => "lower LLM_MAX_TOKENS".into(),
        _ => "check the model's settings".into(),
    };
    let transient = match headers.get("x-should-retry").map(|value| value.as_bytes()) {
        Some(b"true") => true,
        Some(b"false") => false,
        _ => passing && !out_of_credit,
    };
    let error_type = status.map_or("provider_error".into(), |status| status.to_string());
    Failure { transient, retry_after, overflow, ..Failure::new(error_type, remedy) }
}
