//! One kind of call: what is sent, and what the reply must hold. Replies are searched, not parsed.

use std::fmt::Display;

use anyhow::{Result, anyhow};
use belljar_telemetry::terminal::inert;
use memchr::memmem::{self, Finder};

const MARK_LENGTH: usize = 18;

/// Starts the `text` of call `id`, so that no two are alike and no cached answer passes.
pub fn mark(id: u64) -> String {
    format!("payload-{id:010}")
}

#[derive(Clone, Copy, Default)]
pub struct Records {
    pub spans: u64,
    pub logs: u64,
}

#[derive(Clone)]
pub struct Work {
    pub tool: String,
    /// What each call must export.
    pub records: Records,
    has_text: bool,
    padding: String,
    other_arguments: String,
    fails: bool,
    holds: Option<Finder<'static>>,
}

impl Work {
    /// Calls a tool that answers with its `text` argument.
    pub fn new(tool: impl Into<String>) -> Self {
        Self {
            tool: tool.into(),
            records: Records { spans: 1, logs: 0 },
            has_text: true,
            padding: String::new(),
            other_arguments: String::new(),
            fails: false,
            holds: None,
        }
    }

    /// Calls a tool that takes no `text`, and whose answer must hold `expected`.
    pub fn without_text(tool: &str, expected: &str) -> Self {
        Self { has_text: false, ..Self::new(tool) }.holding(expected)
    }

    pub fn echo(bytes: usize) -> Self {
        Self::new("echo").padded("x", bytes)
    }

    /// Fills `text` to about `bytes` with copies of `filler`, which must need no JSON escape.
    pub fn padded(self, filler: &str, bytes: usize) -> Self {
        Self { padding: filler.repeat((bytes - MARK_LENGTH) / filler.len()), ..self }
    }

    pub fn with(self, name: &str, json: impl Display) -> Self {
        Self { other_arguments: format!(r#"{},"{name}":{json}"#, self.other_arguments), ..self }
    }

    /// Adds an argument that the reply must repeat.
    pub fn repeating(self, name: &str, json: impl Display) -> Self {
        self.holding(&json.to_string()).with(name, json)
    }

    pub fn holding(self, text: &str) -> Self {
        Self { holds: Some(Finder::new(text).into_owned()), ..self }
    }

    /// Expects an error result of this `error.type`, in place of the text.
    pub fn failing(self, error_type: &str) -> Self {
        Self { fails: true, ..self }.holding(&format!(r#""belljar/errorType":"{error_type}""#))
    }

    /// Expects these records beside the call's own span.
    pub fn recording(self, spans: u64, logs: u64) -> Self {
        Self { records: Records { spans: 1 + spans, logs }, ..self }
    }

    /// Appends the arguments of call `id` to `json`.
    pub fn write_arguments(&self, id: u64, json: &mut String) {
        if self.has_text {
            json.extend([
                r#"{"text":""#,
                &mark(id),
                &self.padding,
                "\"",
                &self.other_arguments,
                "}",
            ]);
        } else {
            json.extend(["{", self.other_arguments.trim_start_matches(','), "}"]);
        }
    }

    pub fn check(&self, id: u64, reply: &[u8]) -> Result<()> {
        let failed = memmem::find(reply, br#""isError":true"#).is_some();
        let echoed =
            after(reply, &mark(id)).is_some_and(|it| it.starts_with(self.padding.as_bytes()));
        let right = failed == self.fails
            && (failed || echoed || !self.has_text)
            && self.holds.as_ref().is_none_or(|text| text.find(reply).is_some());
        if right { Ok(()) } else { Err(wrong(&format!("call {id} of {}", self.tool), reply)) }
    }
}

/// The first whole number in `reply` that follows `prefix`.
pub fn number_after(reply: &[u8], prefix: &str) -> Option<u64> {
    memmem::find_iter(reply, prefix).find_map(|at| {
        let digits = reply[at + prefix.len()..].split(|byte| !byte.is_ascii_digit()).next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    })
}

fn after<'a>(reply: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    memmem::find(reply, prefix.as_bytes()).map(|at| &reply[at + prefix.len()..])
}

pub fn wrong(request: &str, reply: &[u8]) -> anyhow::Error {
    let start = String::from_utf8_lossy(&reply[..reply.len().min(400)]);
    anyhow!("wrong answer to {request}: {}", inert(start.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_text_of_the_same_call_passes() {
        let passes = |reply: &str| Work::echo(22).check(7, reply.as_bytes()).is_ok();
        assert!(passes(r#"{"text":"payload-0000000007xxxx"}"#));
        assert!(!passes(r#"{"text":"payload-0000000006xxxx"}"#));
        assert!(!passes(r#"{"text":"payload-0000000007xxx"}"#));
        assert!(!passes(r#"{"text":"payload-0000000007xxxx","isError":true}"#));
    }

    #[test]
    fn an_id_is_found_behind_a_property_of_that_name() {
        let reply = br#"{"result":{"properties":{"id":{}}},"id":12}"#;
        assert_eq!(number_after(reply, r#""id":"#), Some(12));
    }

    #[test]
    fn a_failure_must_be_of_the_expected_type() {
        let reply = br#"{"isError":true,"_meta":{"belljar/errorType":"trap"}}"#;
        assert!(Work::new("tool").failing("trap").check(1, reply).is_ok());
        assert!(Work::new("tool").failing("timeout").check(1, reply).is_err());
    }
}
