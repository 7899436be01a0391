//! What a server may send during a call: a question for the person, or word that it waits for an
//! operator. Neither reaches the model, and neither counts as the tool's time.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use belljar_telemetry::redact::clip;
use belljar_telemetry::terminal;
use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, FormElicitationCapability, Implementation, ProgressNotificationParam,
    ProgressToken,
};
use rmcp::service::{NotificationContext, RequestContext, RoleClient};
use rmcp::{ClientHandler, ErrorData};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::person::Person;

/// How the host begins the progress message of a held write, which it repeats every 10 s.
const HELD: &str = "Waiting for approval";
const HELD_FOR: Duration = Duration::from_secs(15);
/// So that a server cannot keep a call for ever by saying that it is held.
const LONGEST_HOLD: Duration = Duration::from_secs(3600);
const TICK: Duration = Duration::from_millis(50);
const NOTICE_CHARS: usize = 400;
const MAX_ANNOUNCED: usize = 1000;

/// One connection's. Not every revision says which call a question is for, so all calls pause.
#[derive(Clone)]
pub struct Desk {
    server: String,
    person: Option<Arc<Person>>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    calls: usize,
    questions: usize,
    last_held: Option<Instant>,
    /// One call may have several writes held in turn, and each message names its own.
    announced: HashSet<(ProgressToken, String)>,
}

/// Counts one call or question until it is dropped.
struct Counted<'a>(&'a watch::Sender<State>, fn(&mut State) -> &mut usize);

impl<'a> Counted<'a> {
    fn new(state: &'a watch::Sender<State>, count: fn(&mut State) -> &mut usize) -> Self {
        state.send_modify(|state| *count(state) += 1);
        Self(state, count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|state| {
            *self.1(state) -= 1;
            if state.calls == 0 {
                state.announced.clear();
            }
        });
    }
}

impl Desk {
    pub fn new(server: String, person: Option<Arc<Person>>) -> Self {
        Self { server, person, state: watch::Sender::default() }
    }

    /// The call's result, unless it takes longer than `limit`, not counting waits for people.
    pub async fn attend<T>(&self, call: impl Future<Output = T>, limit: Duration) -> Option<T> {
        let _counted = Counted::new(&self.state, |state| &mut state.calls);
        let clock = async {
            let (started, mut left) = (Instant::now(), limit);
            while !left.is_zero() {
                let tick = left.min(TICK);
                tokio::time::sleep(tick).await;
                if !self.pauses(started) {
                    left -= tick;
                }
            }
        };
        tokio::select! {
            result = call => Some(result),
            () = clock => None,
        }
    }

    fn pauses(&self, started: Instant) -> bool {
        let state = self.state.borrow();
        let held = state.last_held.is_some_and(|at| at > started && at.elapsed() < HELD_FOR);
        state.questions > 0 || (held && started.elapsed() < LONGEST_HOLD)
    }
}

impl ClientHandler for Desk {
    fn get_info(&self) -> ClientConfig {
        let forms = ElicitationCapability::new().with_form(FormElicitationCapability::new());
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = self.person.is_some().then_some(forms);
        ClientConfig::new(capabilities, Implementation::new(crate::NAME, crate::VERSION))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (
            Some(person),
            ElicitRequestParams::FormElicitationParams { message, requested_schema, .. },
        ) = (&self.person, request)
        else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        let _counted = Counted::new(&self.state, |state| &mut state.questions);
        let (mut state, form) = (self.state.subscribe(), json!(requested_schema));
        let no_call = async { drop(state.wait_for(|state| state.calls == 0).await) };
        Ok(tokio::select! {
            biased;
            () = no_call => ElicitResult::new(ElicitationAction::Cancel),
            () = context.ct.cancelled() => ElicitResult::new(ElicitationAction::Cancel),
            answer = person.ask(&self.server, &message, &form) => match answer {
                Some(fields) => ElicitResult::new(ElicitationAction::Accept).with_content(fields.into()),
                None => ElicitResult::new(ElicitationAction::Decline),
            },
        })
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let Some(message) = progress.message.filter(|it| it.starts_with(HELD)) else { return };
        self.state.send_modify(|state| {
            state.last_held = Some(Instant::now());
            let message = clip(&message, NOTICE_CHARS);
            if state.calls > 0
                && state.questions == 0
                && state.announced.len() < MAX_ANNOUNCED
                && state.announced.insert((progress.progress_token, message.to_string()))
            {
                terminal::notice(format!(
                    "{} is holding a call for an operator. {message}",
                    self.server
                ));
            }
        });
    }
}
