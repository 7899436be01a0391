//! Running a recorded call again, with its tape in place of the world.

mod report;
mod stage;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use belljar_history::{Entry, Filter, Reader};
use belljar_telemetry::otlp::SpanKind;
use belljar_telemetry::store::Store;
use belljar_telemetry::waterfall::{Detail, draw};
use belljar_telemetry::{Config, Options, Telemetry};
use serde_json::Value;

pub use self::report::{HOSTILE, Report};
pub use self::stage::Stage;
use crate::recorder::{self, Capture, Privacy, Recorder};
use crate::recording::{Ending, Recording};
use crate::sandbox::{Call, ClientState, Environment, Mask, Rights, Sandbox, Stop, Tape};
use crate::source::{Answer, Fault, Offered, Request, Source};

/// A call from history, and its recording.
pub struct Recorded {
    pub call: Entry<String>,
    pub recording: Recording,
}

impl Recorded {
    /// The one call of ours whose id, or whose trace's, starts with `id`.
    pub fn call(reader: &Reader, id: &str) -> Result<belljar_history::Found> {
        let mut found = reader.search(&Filter { id: Some(id.into()), ..Filter::default() }, 2)?;
        if found.len() > 1 {
            bail!(
                "more than one call goes by {id}; give a call's own id, as `belljar calls` shows it"
            );
        }
        found
            .pop()
            .with_context(|| format!("no call has the id {id}; `belljar calls` lists what is kept"))
    }

    pub fn of(reader: &Reader, call: Entry<String>) -> Result<Self> {
        let stored = reader.trace(call.trace_id)?.and_then(|mut it| it.recordings.remove(&call.id));
        let stored = stored.context(
            "that call was not recorded; to record later ones, put record = \"errors\" or \"all\" \
             in its manifest. Prompts, resources and remote servers are never recorded",
        )?;
        Ok(Self { recording: Recording::parse(&stored)?, call })
    }

    /// The bytes that it ran.
    pub fn code(&self, reader: &Reader) -> Result<Vec<u8>> {
        reader.code(&self.recording.digest)?.context(
            "its code was not kept, since it takes over a third of [history]'s size; name the \
             file with --with",
        )
    }

    pub async fn replay(&self, stage: &mut Stage) -> Result<Report> {
        let (Self { call, recording }, store) = (self, Arc::new(Store::default()));
        let (source, sandbox) = stage.set(recording).await?;
        // No variable is read, so nothing is exported.
        let options = Options { store: Some(store.clone()), ..Options::default() };
        let telemetry = Telemetry::start(Config::load("belljar", |_| None)?, options)?;
        let service = telemetry.hosted_service(&call.labels.component, &source.describe().digest);
        let mut span =
            service.start(format!("replay {}", call.labels.tool), SpanKind::Server, None);
        let privacy = Privacy { capture: Capture::Content, redactor: Arc::default() };
        let tape = Tape::playing(recording.effects.clone());
        let recorder = Recorder::new(service.clone(), &span, privacy);
        let mut ending = Ending::of(&run(recording, &*source, sandbox, recorder, &tape).await);
        ending.text = Mask::default().text(&ending.text);
        if ending.kind != "ok" {
            span.fail(&ending.kind);
        }
        let trace_id = span.context().trace_id.to_string();
        service.end(span);
        let waterfall = draw(&store, &trace_id, Detail::EventsAndLogs);
        Ok(Report::new(self, ending, tape.departures(), stage.caveats(recording), waterfall))
    }
}

async fn run(
    recording: &Recording,
    source: &dyn Source,
    sandbox: Sandbox,
    recorder: Recorder,
    tape: &Tape,
) -> Result<Answer, Fault> {
    let Recording { function, interface, arguments, client, .. } = recording;
    let tools = source.describe().tools.iter().enumerate();
    let named = tools.filter(|(_, tool)| tool.listing.name == **function);
    let (index, tool) =
        named.max_by_key(|(_, it)| it.interface == *interface).ok_or(Fault::NotFound)?;
    let Value::Object(mut arguments) = arguments.clone() else { return Err(Fault::TooLarge) };
    belljar_schema::adapt_arguments(&tool.listing.input_schema, &mut arguments);
    let request = Request::CallTool { name: function.clone(), arguments };
    let invocation =
        source.prepare(Offered::Tool(index), request).map_err(Fault::InvalidArguments)?;

    let client = ClientState {
        can_answer: client.can_answer.clone(),
        answers: client.answers.clone(),
        state: client.state.clone(),
        ..ClientState::default()
    };
    // It can change nothing all the same: the tape takes its requests, and its mounts are read-only.
    let rights = Rights { caller: Arc::default(), owner: None, read_only: false };
    let call = Some(Call::new(recorder, client));
    let environment = Environment::new(Arc::new(sandbox), rights, call, None);
    environment.tape.get_or_init(|| tape.clone());
    let answer = tokio::select! {
        biased;
        answer = invocation.invoke(&environment) => answer,
        () = environment.clock.expired() => Err(Fault::Stopped(Stop::Timeout)),
    };
    let stopped = matches!(answer, Err(Fault::Stopped(_)));
    let how = if stopped { recorder::ToolExit::Trapped } else { recorder::ToolExit::Returned };
    environment.close().map(|call| call.recorder.finish(how));
    answer
}
