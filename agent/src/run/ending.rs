//! How a conversation ends, and what is said when the model had no last word.

use std::fmt::Write;

use crate::model::Failure;
use crate::options::RunOptions;
use crate::report::{Call, Report, Termination};
use crate::{secrets, variable};

const MAX_FINDINGS: usize = 10;

pub enum Ending {
    Answered(String),
    /// By a guardrail, for the reason given.
    Stopped(Termination, String),
    Failed {
        error_type: String,
        message: String,
    },
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self::Failed { error_type: failure.error_type, message: failure.message }
    }
}

impl Ending {
    pub fn termination(&self) -> Termination {
        match self {
            Self::Answered(_) => Termination::Completed,
            Self::Stopped(reason, _) => *reason,
            Self::Failed { .. } => Termination::Error,
        }
    }

    /// A word for what ended it.
    pub fn cause(&self) -> &str {
        match self {
            Self::Failed { error_type, .. } => error_type,
            _ => self.termination().name(),
        }
    }

    /// The answer, or else why there is none and what `calls` found.
    pub fn explain(&self, calls: &[Call]) -> String {
        match self {
            Self::Answered(answer) => answer.clone(),
            Self::Stopped(_, why) => {
                format!("Stopped without an answer: {why}\n{}", findings(calls))
            }
            Self::Failed { message, .. } => {
                format!("The run failed: {message}\n{}", findings(calls))
            }
        }
    }
}

/// What stands beside the mock's answer, so that nobody acts on it in an incident.
pub fn mock_notice(report: &Report, options: &RunOptions) -> String {
    let keys = [(secrets::ANTHROPIC_KEY, "anthropic"), (secrets::OPENAI_KEY, "openai")];
    let key = keys.into_iter().find(|(key, _)| variable(key).is_some());
    let why = match (&report.fallback_to_mock, key) {
        (Some(cause), _) => format!(" The live model failed: {cause}"),
        _ if options.mock.is_some() => String::new(),
        (None, Some((key, mode))) => format!(" To use {key}, set LLM_MODE={mode}."),
        (None, None) => " To use a model, set LLM_MODE.".into(),
    };
    format!("This answer is the mock's, which follows a script.{why}")
}

/// The latest result of each distinct call.
fn findings(calls: &[Call]) -> String {
    let mut distinct: Vec<(&Call, usize)> = Vec::new();
    for call in calls {
        let key = (&call.tool, &call.arguments, call.status);
        match distinct.iter_mut().find(|(it, _)| (&it.tool, &it.arguments, it.status) == key) {
            Some((latest, count)) => (*latest, *count) = (call, *count + 1),
            None => distinct.push((call, 1)),
        }
    }
    let left_out = distinct.len().saturating_sub(MAX_FINDINGS);
    let mut text = match (distinct.len(), left_out) {
        (0, _) => return String::new(),
        (_, 0) => "\nFound so far:\n".to_owned(),
        _ => format!("\nFound so far, after {left_out} earlier calls:\n"),
    };
    for (Call { tool, arguments, status, excerpt, .. }, count) in &distinct[left_out..] {
        let times = if *count > 1 { format!(", {count} times") } else { String::new() };
        writeln!(text, "- {tool} {arguments} ({}{times})\n  {excerpt}", status.name()).ok();
    }
    text
}
