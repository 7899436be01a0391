//! `belljar call`

mod piped;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use belljar_telemetry::store::Store;
use belljar_telemetry::terminal::notice;
use belljar_telemetry::waterfall::{self, Detail};
use regex::Regex;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Map, Value};

use super::output::print;
use super::progress::while_working;
use super::stop_signal;
use super::terminal::Terminal;
use crate::invoke::{Host, Outcome, RequestInfo, Resumption, Start};
use crate::recorder::ErrorType;
use crate::sandbox::Mount;
use crate::source::Request;

/// Call one tool, with the same grants and limits as a client would; exit 1 if it fails
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belljar call echo '{\"text\": \"hello\"}'
  belljar call search_runbooks '{\"query\": \"disk full\"}' --trace
  belljar call echo - < arguments.json")]
pub struct Args {
    /// A name that `belljar list` shows
    tool: String,
    /// A JSON object; - reads it from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// The folder of components
    #[arg(long, default_value = "tools")]
    dir: PathBuf,
    /// Host-wide settings [default: DIR/belljar.toml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Draw the call's spans, events and logs
    #[arg(long)]
    trace: bool,
    /// Print the whole MCP result as JSON; a trace then goes to stderr
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args { tool, arguments, dir, settings, trace, json } = args;
    let arguments = parse(arguments)?;
    let store = trace.then(|| Arc::new(Store::default()));
    let start =
        Start { dir, settings, only: Some(tool.clone()), store: store.clone(), ..Start::default() };
    let host = Host::start(start)?;
    let snapshot = while_working("Compiling", host.catalog().ready()).await;
    if !snapshot.tools.contains_key(&tool) {
        for status in snapshot.report().components {
            status.error.inspect(|error| notice(format!("error: {}: {error}", status.file)));
        }
    }
    let (request, info) = (
        Request::CallTool { name: tool.clone(), arguments },
        RequestInfo::from_operator(stop_signal()),
    );
    let finished = host.call(request, Resumption::default(), info, &Terminal).await;
    host.shutdown().await;
    if let Outcome::Unknown(error) = &finished.outcome {
        bail!("{}\n`belljar list` shows the tools", error.message);
    }
    let may_lack_a_file = may_lack_a_file(&finished.outcome);
    let trace_id = finished.trace_id.to_string();
    let result = &finished.into_tool_result()?;
    print(&if json { serde_json::to_string_pretty(result)? + "\n" } else { text(result) })?;
    if let Some(store) = store {
        let drawn = waterfall::draw(&store, &trace_id, Detail::EventsAndLogs);
        if json { notice(drawn) } else { print(&format!("\n{drawn}"))? }
    }
    if result.is_error != Some(true) {
        return Ok(ExitCode::SUCCESS);
    }
    if !may_lack_a_file {
        return Ok(ExitCode::FAILURE);
    }
    let mounts =
        snapshot.tools.get(&tool).into_iter().flat_map(|it| &it.component.sandbox.grants.mounts);
    match mounts.map(Mount::to_string).collect::<Vec<_>>().as_slice() {
        [] => notice("note: this tool has no mounts, so it sees no files"),
        mounts => notice(format!("note: this tool sees only these files:\n{}", mounts.join("\n"))),
    }
    Ok(ExitCode::FAILURE)
}

/// The host does not see a path that is not mounted fail, so only the tool's words can tell.
fn may_lack_a_file(outcome: &Outcome) -> bool {
    const SYSTEM: &str = r"\b(enoent|eacces|eperm|erofs|errno|os error|pre-?open)";
    // Alone, these are as likely to be the names of fields.
    const THING: &str = r"\b(files?|director(y|ies)|folders?|paths?|mount(s|ed)?)\b";
    const LACK: &str = "no such|not found|not exist|n't exist|denied|not permitted|read-only|\
                        (cannot|could not|unable to|failed to) (open|read|write|find|list|create)";
    let Outcome::Failed(failure) = outcome else { return false };
    let said = failure.message.to_lowercase();
    let says = |pattern| Regex::new(pattern).expect("it is valid").is_match(&said);
    matches!(failure.error_type, ErrorType::ToolError | ErrorType::Trap)
        && (says(SYSTEM) || says(THING) && says(LACK))
}

fn parse(given: String) -> Result<Map<String, Value>> {
    let text = match given.as_str() {
        "-" => std::io::read_to_string(std::io::stdin())
            .context("cannot read the arguments as UTF-8")?,
        _ => given,
    };
    let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    match parsed.context("the arguments are not JSON; write them like '{\"text\": \"hello\"}'")? {
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Map::new()),
        _ => bail!("the arguments must be a JSON object, like '{{\"text\": \"hello\"}}'"),
    }
}

fn text(result: &CallToolResult) -> String {
    let lines = result.content.iter().map(|block| {
        let text = match block {
            ContentBlock::Text(block) => block.text.clone(),
            ContentBlock::Image(image) => format!("[{}; --json has its data]", image.mime_type),
            ContentBlock::Audio(audio) => format!("[{}; --json has its data]", audio.mime_type),
            other => serde_json::to_string(other).unwrap_or_default(),
        };
        format!("{}\n", piped::for_stdout(text.strip_suffix('\n').unwrap_or(&text)))
    });
    lines.collect()
}
