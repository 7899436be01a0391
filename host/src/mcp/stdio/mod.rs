//! MCP over standard input and output.

mod calls;
mod lines;
mod outbox;
mod session_shortcut;
mod streams;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, GetExtensions, JsonRpcMessage, ProtocolVersion,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio_util::sync::CancellationToken;

use self::calls::{Call, Calls, Replies};
use self::lines::{Line, Lines};
use self::session_shortcut::Session;
use super::Handler;
use super::delivery::Delivery;
use super::message::{self, Parsed, ToolCall};
use super::request_info::Origin;
use super::shortcut::Shortcut;
use crate::invoke::Host;

/// After this many messages the writer gets a turn, so that replies flow while more is read.
const BATCH: usize = 16;
/// How long the last replies wait for a client that does not read them.
const LAST_WRITE: Duration = Duration::from_secs(5);

/// Serves until the input has ended and every request is answered, the client goes, or `stop`.
pub async fn serve(host: Arc<Host>, stop: CancellationToken) -> Result<()> {
    let (input, output, _restore) = streams::open()?;
    let replies = Arc::<Replies>::default();
    let (writer, client_gone) = (replies.clone(), stop.clone());
    let writing = tokio::spawn(async move {
        writer.outbox.write_to(output).await;
        client_gone.cancel();
    });
    let end = stop.child_token();
    let (ended, running) = (end.clone().cancelled_owned(), replies.clone());
    tokio::spawn(ended.map(move |()| running.unanswered.cancel_all()));
    let (handler, session) = (Arc::new(Handler::new(host.clone())), Arc::new(OnceLock::new()));
    let transport = Stdio {
        host: host.clone(),
        session: session.clone(),
        lines: Lines::new(input),
        replies: replies.clone(),
        calls: Calls::new(replies.clone()),
        end: end.clone(),
        batched: 0,
        has_asked: false,
        has_answered: false,
        session_protocol: None,
    };
    let served = match handler.clone().serve_with_ct(transport, end.clone()).await {
        Ok(running) => {
            // A process has one, and counting its users would slow each call.
            let lasting = Box::leak(Session { host, handler, peer: running.peer().clone() }.into());
            session.get_or_init(|| lasting);
            running.waiting().await.map(drop).map_err(Into::into)
        }
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(error.into()),
    };
    end.cancel();
    tokio::select! {
        () = replies.outbox.is_empty() => {}
        _ = writing => {}
        () = tokio::time::sleep(if stop.is_cancelled() { LAST_WRITE / 10 } else { LAST_WRITE }) => {}
    }
    served
}

struct Stdio {
    host: Arc<Host>,
    session: Arc<OnceLock<&'static Session>>,
    lines: Lines,
    replies: Arc<Replies>,
    calls: Calls,
    end: CancellationToken,
    batched: usize,
    has_asked: bool,
    /// Until then, rmcp is still settling which revision the client speaks.
    has_answered: bool,
    /// Set if `initialize` agreed on a revision from before 2026-07-28.
    session_protocol: Option<ProtocolVersion>,
}

impl Stdio {
    /// Gives back what rmcp must handle.
    fn dispatch(&mut self, parsed: Parsed) -> Option<ClientJsonRpcMessage> {
        let mut message = match parsed {
            Parsed::ToolCall(call) if self.has_answered => self.take_shortcut(call)?.into_message(),
            Parsed::ToolCall(call) => call.into_message(),
            Parsed::Other(message) => *message,
        };
        match &mut message {
            JsonRpcMessage::Request(request) => {
                let delivery = Arc::<Delivery>::default();
                self.replies.unanswered.add(request.id.clone(), delivery.clone(), None);
                request.request.extensions_mut().insert(delivery);
            }
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancelled) =
                    &notification.notification
                {
                    cancelled
                        .params
                        .request_id
                        .iter()
                        .for_each(|id| self.replies.unanswered.cancel(id));
                }
            }
            // rmcp would end a session that opens with an answer to nothing.
            _ if !self.has_asked => return None,
            _ => {}
        }
        Some(message)
    }

    /// Gives the call back if it can take none.
    fn take_shortcut(&mut self, call: Box<ToolCall>) -> Option<Box<ToolCall>> {
        let (snapshot, id) = (self.host.catalog().snapshot(), call.id.clone());
        let in_any_order = snapshot
            .tools
            .get(&call.params.name)
            .is_some_and(|it| it.component.runs_in_any_order());
        let taken = match &self.session_protocol {
            Some(protocol) => Shortcut::in_session(&snapshot.tools, call, protocol),
            None => Err(call),
        };
        let session = self.session.get().zip(self.session_protocol.as_ref());
        let call = match (taken.or_else(|call| Shortcut::stateless(&snapshot.tools, call)), session)
        {
            (Ok(mut shortcut), _) => {
                let host = self.host.clone();
                Call::new(id, |cancel, delivery| async move {
                    let info = shortcut.info(&host, Origin::of(None), cancel);
                    shortcut.answer(&host, info, &delivery).await
                })
            }
            (Err(call), Some((session, protocol))) if session_shortcut::takes(&call) => {
                let (session, protocol) = (*session, protocol.clone());
                Call::new(id, |cancel, delivery| session.answer(call, protocol, cancel, delivery))
            }
            (Err(call), _) => return Some(call),
        };
        match in_any_order {
            true => self.calls.start_anywhere(call, self.lines.unread()),
            false => self.calls.start_here(call),
        }
        None
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = sonic_rs::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let JsonRpcMessage::Response(response) = &message
            && let ServerResult::InitializeResult(agreed) = &response.result
        {
            self.session_protocol =
                Some(agreed.protocol_version.clone()).filter(ProtocolVersion::has_initialize);
        }
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        self.has_answered |= matches!(message, JsonRpcMessage::Response(_));
        let delivery = answered.and_then(|id| self.replies.unanswered.remove(id));
        let (pushed, replies) =
            (self.replies.outbox.push(&message, delivery), self.replies.clone());
        async move {
            replies.outbox.has_room().await;
            pushed
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if self.batched >= BATCH || self.lines.unread() == 0 {
                self.calls.hand_over();
            }
            if self.batched >= BATCH {
                tokio::task::yield_now().await;
                self.batched = 0;
            }
            self.replies.outbox.has_room().await;
            let Some(line) = self.lines.next().await else { break };
            self.batched += 1;
            let parsed = match line {
                Line::Whole([]) => continue,
                Line::Whole(bytes) => message::parse(bytes),
                Line::TooLong(ends) => Err(message::oversized(ends).into()),
            };
            match parsed.map(|parsed| self.dispatch(parsed)) {
                Ok(Some(message)) => {
                    self.calls.hand_over();
                    return Some(message);
                }
                Ok(None) => {}
                Err(refusal) => drop(self.replies.outbox.push(&refusal, None)),
            }
        }
        // Once rmcp hears of the end, it gives calls only 5 s.
        self.host.drain();
        tokio::select! {
            () = self.replies.unanswered.is_empty() => {}
            () = streams::output_closed() => self.end.cancel(),
        }
        None
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
