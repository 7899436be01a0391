//! Keeping a tool's call whole, where `record` asks for it.

use std::sync::Arc;

use belljar_history::Code;
use belljar_telemetry::redact::Redactor;
use serde_json::Value;

use super::call::Accepted;
use crate::recorder::Capture;
use crate::recording::{ClientPart, Ending, Recording, Runs, Setup, VERSION};
use crate::sandbox::{ClientState, Environment, Mask, Tape, Variable};
use crate::settings::Record;
use crate::source::{Answer, Fault, Kind, Offered, Request, sha256};

const MAX_BYTES: u64 = 4 << 20;
/// One recording may take this fraction of the history at most.
const SHARE: u64 = 16;

/// A recording under way.
pub(super) struct Taping {
    pub tape: Tape,
    record: Record,
    arguments: Value,
    client: ClientPart,
    ending: Option<Ending>,
}

/// A recording as it is stored, and what it ran.
pub(super) type Taped = (Vec<u8>, Code);

impl Taping {
    pub fn begin(call: &Accepted, request: &Request, client: &ClientState) -> Option<Box<Self>> {
        let (component, settings) = (&call.item.component, &call.snapshot.settings.history);
        let record = component.record.unwrap_or(settings.record);
        let may = record != Record::Nothing && component.capture != Capture::Nothing;
        let Request::CallTool { arguments, .. } = request else { return None };
        // What a remote server is sent depends on its session, and its code is not here to run.
        call.host
            .history
            .as_ref()
            .filter(|_| may && !component.source.describe().runs_elsewhere)?;
        let tape = Tape::blank(MAX_BYTES.min(settings.size / SHARE) as usize);
        let arguments =
            if tape.fits(request.size()) { arguments.clone().into() } else { Value::Null };
        let ClientState { can_answer, answers, state, .. } = client;
        let client = ClientPart {
            can_answer: can_answer.clone(),
            answers: answers.clone(),
            state: state.clone(),
        };
        Some(Box::new(Self { tape, record, arguments, client, ending: None }))
    }

    pub fn note(&mut self, answer: &Result<Answer, Fault>) {
        let mut ending = Ending::of(answer);
        if !self.tape.fits(ending.text.len()) {
            ending.text.clear();
        }
        self.ending = Some(ending);
    }

    /// None if this call is not one to keep.
    pub fn finish(self, call: &Accepted, environment: &Environment, failed: bool) -> Option<Taped> {
        let Self { tape, record, mut arguments, mut client, mut ending } = self;
        let ((mut effects, is_whole), component) = (tape.finish(), &call.item.component);
        let Offered::Tool(index) = call.item.offered else { return None };
        if record == Record::Errors && !failed {
            return None;
        }
        let (grants, limits) = (&component.sandbox.grants, &component.sandbox.limits);
        let is_secret = |variable: &&Variable| matches!(variable, Variable::Secret(_));
        let held = Redactor::new(grants.env.values().filter(is_secret).map(Variable::value));
        let mut mask = Mask::new(vec![call.snapshot.redactor.clone(), Arc::new(held)]);
        mask.thoroughly(|mask| {
            [&mut arguments]
                .into_iter()
                .chain(client.answers.values_mut())
                .for_each(|it| mask.value(it));
            mask.effects(&mut effects);
            let texts = client.state.iter_mut().chain(ending.iter_mut().map(|it| &mut it.text));
            texts.for_each(|text| *text = mask.text(text));
        });

        let (runs, file) = match &component.kind {
            Some(Kind::Component(file, _)) => (Runs::Component, file.clone()),
            Some(Kind::Api(api)) => {
                let base_url = api.base_url.as_ref().map(|url| mask.text(url.as_str()));
                let runs = Runs::Api { base_url, result_tokens: api.budget.0 };
                (runs, api.description.named.clone())
            }
            _ => return None,
        };
        let args = grants.args.iter().map(|it| mask.text(it.as_str())).collect();
        let env = grants.env.iter().map(|(name, it)| {
            (name.clone(), if is_secret(&it) { mask.whole() } else { mask.text(&it.value()) })
        });
        let mounts = grants.mounts.iter();
        let mounts =
            mounts.map(|it| (it.host.real.display().to_string(), it.guest.as_str().into()));
        let setup = Setup {
            runs,
            args,
            env: env.collect(),
            mounts: mounts.collect(),
            ask: grants.ask.clone(),
            timeout_ms: limits.timeout.0.as_millis() as u64,
            memory: limits.memory.0,
            output: limits.output.0,
        };
        let own = &component.source.describe().tools[index];
        let recording = Recording {
            version: VERSION,
            digest: component.digest().into(),
            function: own.listing.name.to_string(),
            interface: own.interface.clone(),
            setup,
            arguments,
            client,
            effects,
            ending,
            is_masked: mask.was_used,
            is_complete: is_whole && !mask.left_out,
            ran_in_kept_instance: environment.kept.is_some(),
        };
        let digest = recording.digest.clone();
        let read = move || std::fs::read(&file).ok().filter(|bytes| sha256(bytes) == digest);
        let stored = serde_json::to_vec(&recording).ok()?;
        Some((stored, Code { digest: recording.digest, read: Box::new(read) }))
    }
}
