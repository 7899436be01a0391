//! Getting a person's decision on a write or a call.

use std::time::{Duration, SystemTime};

use belljar_telemetry::terminal::{inert, inert_lines, is_invisible, notice};
use humantime::{format_rfc3339_millis, format_rfc3339_seconds};
use serde_json::json;

use super::call::Accepted;
use super::run::ask_client;
use super::waiting::Place;
use crate::approval::Pending;
use crate::recorder::Decision;
use crate::sandbox::{
    Approval, Approve, Ask, Environment, HeldWrite, Notice, Question, StoppedWrite,
};
use crate::settings::access::SUBJECT_PREFIX;
use crate::source::Request;

const HEADING: &str = "Belljar approval";
pub(super) const CHANGED: &str =
    "the tool, its manifest or its caller changed meanwhile. Call it again";
/// A client may cut a longer message, or a person not scroll to its end.
const MAX_SHOWN_CHARS: usize = 4000;
const MAX_SHOWN_LINES: usize = 60;
const PROGRESS_EVERY: Duration = Duration::from_secs(10);

impl Accepted {
    /// The call itself, if its tool must be approved before it runs.
    pub(super) fn call_to_approve(
        &self,
        request: &Request,
        environment: &Environment,
    ) -> Option<HeldWrite> {
        let arguments = request.arguments().filter(|_| self.item.policy.approve != Approve::No)?;
        let summary = format!("a call of {}", self.item.name);
        let details = format!("{} {:#}", self.item.name, json!(arguments));
        let approved_before = environment.with(|call| call.client.follows_in_place) == Some(true);
        (!approved_before).then_some(HeldWrite { summary, details })
    }

    /// Counts the call as waiting, with `bytes` beside its instance. None if too many are.
    pub(super) fn start_waiting(
        &self,
        environment: &Environment,
        bytes: usize,
    ) -> Option<Place<'_>> {
        let instance = if environment.kept.is_some() { 0 } else { environment.usage.lock().memory };
        let limit = environment.sandbox.holdings.account.share() / 4;
        self.host.waiting.enter(
            self.info.owner(),
            &self.item.component.stem,
            instance + bytes as u64,
            limit,
        )
    }

    /// Whether the write may be made. If not, the call's incidents say why, and it makes no more.
    pub(super) async fn approve(
        &self,
        environment: &Environment,
        who: Approve,
        write: HeldWrite,
    ) -> bool {
        let summary = environment.with(|call| {
            let declined = matches!(call.incidents.stopped_write, Some(StoppedWrite::Declined(_)));
            // So that it is on record if the call ends first.
            let unanswered = Approval { decision: Decision::Expired, approver: None };
            call.incidents.approvals.extend((!declined).then_some(unanswered));
            (!declined).then(|| call.quote(&write.summary))
        });
        let Some(summary) = summary.flatten() else { return false };
        let decided = self.wait_for_decision(environment, who, &summary, write.details).await;
        let refusal = match &decided {
            Ok(Approval { decision: Decision::Approved, .. }) => None,
            Ok(_) => Some(
                "it was declined. Do not try it again, or another way, unless you are asked to",
            ),
            Err(why) => Some(why.as_str()),
        };
        let refusal = refusal.map(|why| {
            StoppedWrite::Declined(format!("Not done: {summary} needs approval, and {why}."))
        });
        let approved = refusal.is_none();
        environment.with(|call| {
            let incidents = &mut call.incidents;
            incidents.stopped_write = refusal.or(incidents.stopped_write.take());
            if let (Ok(approval), Some(last)) = (decided, incidents.approvals.last_mut()) {
                *last = approval;
            }
        });
        approved
    }

    /// The error says why nobody decided.
    async fn wait_for_decision(
        &self,
        environment: &Environment,
        who: Approve,
        summary: &str,
        details: String,
    ) -> Result<Approval, String> {
        // The request is held as it will be sent, and as it is shown.
        let _place = (self.start_waiting(environment, 2 * details.len()))
            .ok_or("too many calls are waiting for it already. Retry later")?;
        let (timeout, now) = (self.snapshot.settings.approvals.timeout, SystemTime::now());
        let trace_id = environment.with(|call| call.recorder.root().trace_id.to_string());
        let write = Pending {
            id: hex::encode(rand::random::<[u8; 8]>()),
            caller: self.info.caller_name().map(String::from),
            tool: self.item.name.clone(),
            summary: inert(summary).into(),
            details: inert_lines(&details).into(),
            trace_id: trace_id.unwrap_or_default(),
            since: format_rfc3339_millis(now).to_string(),
            expires: format_rfc3339_seconds(now + timeout.0).to_string(),
        };
        let can_ask = environment.with(|call| call.client.can_answer.contains(&Ask::Elicitation));
        let question = question(&write).filter(|_| who == Approve::Client && can_ask == Some(true));
        let of = if question.is_some() { "" } else { " by an operator" };
        let progress = format!("Waiting for approval {}{of}: {}", write.id, write.summary);
        let deciding = async {
            match question {
                Some(question) => self.ask_user(environment, question).await,
                None => self.ask_operator(environment, write, &progress).await,
            }
        };
        let reminding = async {
            loop {
                tokio::time::sleep(PROGRESS_EVERY).await;
                environment.tell(Notice::Waiting(progress.clone()));
            }
        };
        let approval = tokio::select! {
            biased;
            () = self.host.draining.cancelled() => Err("the host or its client stopped first".into()),
            decided = deciding => decided,
            () = tokio::time::sleep(timeout.0) => Err(format!("nobody answered within {timeout}")),
            never = reminding => never,
        }?;
        if approval.decision == Decision::Approved && !self.is_still_granted() {
            return Err(CHANGED.into());
        }
        Ok(approval)
    }

    async fn ask_user(
        &self,
        environment: &Environment,
        question: Question,
    ) -> Result<Approval, String> {
        let answer =
            ask_client(environment, question).await.map_err(|why| format!("the client {why}"))?;
        let decision =
            if answer["action"] == "accept" { Decision::Approved } else { Decision::Declined };
        Ok(Approval {
            decision,
            approver: Some(self.info.caller_name().unwrap_or("client").into()),
        })
    }

    async fn ask_operator(
        &self,
        environment: &Environment,
        write: Pending,
        progress: &str,
    ) -> Result<Approval, String> {
        let approvals = &self.host.approvals;
        if let Err(error) = approvals.open_to_user().await {
            notice(format!("warning: `belljar approvals` cannot reach this host: {error:#}"));
        }
        let advice = format!(
            "{}: {} is held; `belljar approvals` shows it, as {}",
            write.tool, write.summary, write.id
        );
        let decided = approvals.hold(write);
        notice(advice);
        environment.tell(Notice::Waiting(progress.into()));
        decided.await.ok_or_else(|| "nobody answered".into())
    }

    /// A call that has waited for a person must not outlast the grant that it began under.
    pub(super) fn is_still_granted(&self) -> bool {
        let (now, component) = (self.host.catalog.snapshot(), &self.item.component);
        let (before, after) = (&self.snapshot.settings.access, &now.settings.access);
        let has_same_rights = match self.info.caller_name() {
            None => true,
            // Which of these gave the token its rights is no longer known.
            Some(name) if name.starts_with(SUBJECT_PREFIX) => before.oauth == after.oauth,
            Some(name) => {
                let [before, after] =
                    [before, after].map(|it| it.callers.get(name).map(|it| it.rights()));
                before == after
            }
        };
        has_same_rights && now.serves(component)
    }
}

/// A form with no fields, unless the write is too long to be shown whole in one.
fn question(write: &Pending) -> Option<Question> {
    let Pending { id, tool, details, .. } = write;
    let caller = write.caller.as_deref().map(|name| format!(", called by {},", inert(name)));
    let message = format!(
        "{HEADING}: the tool {tool}{} wants to do this. Accept to let it, once.\n\n{details}",
        caller.unwrap_or_default()
    );
    if message.chars().count() > MAX_SHOWN_CHARS || message.lines().count() > MAX_SHOWN_LINES {
        return None;
    }
    let schema = json!({"type": "object", "properties": {}});
    let form = json!({"mode": "form", "message": message, "requestedSchema": schema});
    let request = Ask::Elicitation.request(form).ok()?;
    Some(Question { key: format!("belljar-approval-{id}"), kind: Ask::Elicitation, request })
}

/// Says whose a tool's own question is, if it could be taken for an approval: it has no fields, or
/// speaks in the host's name.
pub(super) fn mark_as_tools_own(question: &mut Question, tool: &str) {
    let mut params = json!(question.request)["params"].take();
    let Some(message) = params["message"].as_str() else { return };
    // Whatever it says: look-alike letters get past any search for words.
    let has_no_fields = params["mode"] != "url"
        && params["requestedSchema"]["properties"].as_object().is_none_or(|it| it.is_empty());
    if has_no_fields || message.replace(is_invisible, "").to_lowercase().contains("belljar") {
        params["message"] =
            format!("The tool {tool} asks this itself; it is not an approval:\n{message}").into();
        question.request = Ask::Elicitation.request(params).unwrap_or(question.request.clone());
    }
}
