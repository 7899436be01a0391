//! A call kept whole, as history stores it.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use rmcp::model::CallToolResult;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sandbox::{Ask, Effects, Stop};
use crate::source::{Answer, Fault};

pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Recording {
    pub version: u32,
    /// The SHA-256 of the component or the description.
    pub digest: String,
    /// The source's own name for the tool.
    pub function: String,
    pub interface: Option<String>,
    pub setup: Setup,
    pub arguments: Value,
    pub client: ClientPart,
    pub effects: Effects,
    /// None if it never ran, or was cancelled.
    pub ending: Option<Ending>,
    pub is_masked: bool,
    pub is_complete: bool,
    pub ran_in_kept_instance: bool,
}

/// What its manifest gave it, as far as the tool could tell.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub runs: Runs,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Each folder, and where the tool found it.
    pub mounts: Vec<(String, String)>,
    pub ask: Vec<Ask>,
    pub timeout_ms: u64,
    pub memory: u64,
    pub output: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runs {
    Component,
    Api { base_url: Option<String>, result_tokens: u32 },
}

/// What the client brought to this round.
#[derive(Serialize, Deserialize)]
pub struct ClientPart {
    pub can_answer: Vec<Ask>,
    pub answers: BTreeMap<String, Value>,
    pub state: Option<String>,
}

/// What the tool itself gave, before the host added its notes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub kind: String,
    pub text: String,
}

impl Ending {
    pub fn of(answer: &Result<Answer, Fault>) -> Self {
        let (kind, text) = match answer {
            Ok(Answer::Tool(it)) if it.is_error == Some(true) => ("error", result_text(it)),
            Ok(Answer::Tool(it)) => ("ok", result_text(it)),
            Ok(_) => ("ok", String::new()),
            Err(Fault::Failed { kind, message }) => {
                ("error", kind.iter().map(|it| format!("{it}: ")).collect::<String>() + message)
            }
            Err(Fault::InvalidArguments(why)) => ("invalid arguments", why.clone()),
            Err(Fault::NotFound) => ("not found", String::new()),
            Err(Fault::TooLarge) => ("too large", String::new()),
            Err(Fault::InputRequired(asked)) => {
                let requests: Vec<_> = asked.questions.iter().map(|it| &it.request).collect();
                ("input required", serde_json::to_string(&requests).unwrap_or_default())
            }
            Err(Fault::Stopped(Stop::Timeout)) => ("timeout", String::new()),
            Err(Fault::Stopped(Stop::Trap(cause))) => ("trap", cause.clone()),
            Err(Fault::Stopped(stop)) => ("stopped", format!("{stop:?}")),
        };
        Self { kind: kind.into(), text }
    }
}

fn result_text(result: &CallToolResult) -> String {
    let blocks = result.content.iter().map(|block| match block.as_text() {
        Some(block) => block.text.clone(),
        None => serde_json::to_string(block).unwrap_or_default(),
    });
    let mut parts: Vec<_> = blocks.collect();
    let structured = result.structured_content.as_ref().map(Value::to_string);
    parts.extend(structured.filter(|json| !parts.contains(json)));
    parts.join("\n")
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Result: {}", self.kind)?;
        self.text.lines().try_for_each(|line| writeln!(f, "| {line}"))
    }
}

impl Recording {
    pub fn parse(stored: &[u8]) -> Result<Self> {
        let json: Value = serde_json::from_slice(stored).context("its recording is damaged")?;
        ensure!(
            json["version"].as_u64() <= Some(VERSION.into()),
            "a newer Belljar recorded it; upgrade Belljar"
        );
        serde_json::from_value(json).context("its recording is damaged")
    }

    /// Why a replay may differ although the code does not.
    pub fn caveats(&self) -> Vec<&'static str> {
        let all = [
            (
                self.is_masked,
                "Secrets, cookies and tokens are masked, and a replay sees the masks.",
            ),
            (
                !self.is_complete,
                "The recording is incomplete: it passed its size limit, or a body was compressed.",
            ),
            (
                self.ran_in_kept_instance,
                "It ran in a kept instance. A replay starts a new one, without what earlier calls left.",
            ),
        ];
        all.into_iter().filter_map(|(holds, caveat)| holds.then_some(caveat)).collect()
    }
}

/// Not inert.
impl fmt::Display for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Arguments: {}\n", self.arguments)?;
        for (key, answer) in &self.client.answers {
            writeln!(f, "The client's answer to {key}: {answer}\n")?;
        }
        self.effects.exchanges.iter().try_for_each(|exchange| writeln!(f, "{exchange}"))?;
        self.effects.store.iter().try_for_each(|used| writeln!(f, "{used}"))?;
        for answer in self.effects.answers.iter().flatten() {
            writeln!(f, "The client's answer: {answer}\n")?;
        }
        match &self.ending {
            Some(ending) => ending.fmt(f)?,
            None => writeln!(f, "It was refused or cancelled before the tool gave a result.")?,
        }
        self.caveats().iter().try_for_each(|caveat| writeln!(f, "Note: {caveat}"))
    }
}
