//! A server's replies as answers and faults.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::model::{CallToolResult, ErrorCode, ErrorData, GetPromptResult, ResourceContents};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::RawResult;
use crate::source::{Answer, Fault, weight};

/// A result may say everything twice, as text and as structure, and escape much of it.
pub(super) const WIRE_BYTES_PER_BYTE: usize = 4;

#[derive(Deserialize)]
struct Read {
    contents: Vec<ResourceContents>,
}

#[derive(Deserialize)]
struct Completed {
    completion: Values,
}

#[derive(Deserialize)]
struct Values {
    values: Vec<String>,
}

/// `limit` is the manifest's `output`.
pub(super) fn answer(method: &str, reply: RawResult, limit: usize) -> Result<Answer, Fault> {
    let json = reply.map_err(|error| fault(method, error))?;
    if !weight::fits(&json, limit.saturating_mul(WIRE_BYTES_PER_BYTE)) {
        return Err(Fault::TooLarge);
    }
    let answer = match method {
        "prompts/get" => parse(&json).map(prompt),
        "resources/read" => parse(&json).map(|it: Read| Answer::Resource(it.contents)),
        "completion/complete" => {
            parse(&json).map(|it: Completed| Answer::Completions(it.completion.values))
        }
        _ => parse(&json).map(tool),
    };
    answer.map_err(|error| {
        let message = format!("The server's result is not valid MCP: {error}");
        Fault::Failed { kind: None, message }
    })
}

fn tool(given: CallToolResult) -> Answer {
    let mut result = CallToolResult::success(given.content);
    (result.structured_content, result.is_error) = (given.structured_content, given.is_error);
    // These keys are the host's and the protocol's to set.
    let reserved = ["belljar/", "io.modelcontextprotocol/"];
    result.meta = given.meta.and_then(|mut meta| {
        meta.0.retain(|key, _| !reserved.iter().any(|prefix| key.starts_with(prefix)));
        (!meta.0.is_empty()).then_some(meta)
    });
    Answer::Tool(result)
}

fn prompt(given: GetPromptResult) -> Answer {
    let mut result = GetPromptResult::new(given.messages);
    result.description = given.description;
    Answer::Prompt(result)
}

fn fault(method: &str, error: ErrorData) -> Fault {
    let unknown = [ErrorCode::RESOURCE_NOT_FOUND, ErrorCode::INVALID_PARAMS].contains(&error.code);
    match error.message.into_owned() {
        _ if unknown && method == "resources/read" => Fault::NotFound,
        message if error.code == ErrorCode::INVALID_PARAMS => Fault::InvalidArguments(message),
        message => Fault::Failed { kind: None, message },
    }
}

/// JavaScript that cuts text short can leave half a character, which is no reason to lose the rest.
pub(super) fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let backslash_pair_or_half = r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)";
        Regex::new(backslash_pair_or_half).expect("the pattern is valid")
    });
    serde_json::from_str(json).or_else(|_| {
        let mend = |found: &Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
        serde_json::from_str(&ESCAPES.replace_all(json, mend))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_a_character_is_replaced() {
        let text: String = parse(r#""\\ud83d \ud83d\ude00 \ud83d \ude00""#).unwrap();
        assert_eq!(text, "\\ud83d 😀 \u{fffd} \u{fffd}");
    }
}
