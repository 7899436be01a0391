//! MCP over standard input and output, on one thread.

mod lines;
mod outbox;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio_util::sync::CancellationToken;

use self::lines::{Line, Lines};
use self::outbox::Outbox;
use super::{Handler, message};
use crate::invoke::Host;

/// After this many messages, their calls get a turn, so that replies flow while more is read.
const BATCH: usize = 16;
/// How long the last replies wait for a client that does not read them.
const LAST_WRITE: Duration = Duration::from_secs(5);

/// Serves until the input ends and calls in flight have had 5 s, the client goes, or `stop`.
pub async fn serve(host: Arc<Host>, stop: CancellationToken) -> Result<()> {
    let (input, output, _restore) = streams::open()?;
    let outbox = Arc::new(Outbox::default());
    let (writer, client_gone) = (outbox.clone(), stop.clone());
    let writing = tokio::spawn(async move {
        writer.write_to(output).await;
        client_gone.cancel();
    });
    let transport = Stdio {
        host: host.clone(),
        lines: Lines::new(input),
        outbox: outbox.clone(),
        batched: 0,
        has_asked: false,
    };
    let session = stop.child_token();
    let served = match Handler::new(host).serve_with_ct(transport, session.clone()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(Into::into),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(error.into()),
    };
    session.cancel();
    tokio::select! {
        () = outbox.is_empty() => {}
        _ = writing => {}
        () = tokio::time::sleep(if stop.is_cancelled() { LAST_WRITE / 10 } else { LAST_WRITE }) => {}
    }
    served
}

struct Stdio {
    host: Arc<Host>,
    lines: Lines,
    outbox: Arc<Outbox>,
    batched: usize,
    has_asked: bool,
}

impl Stdio {
    /// The 5 s that rmcp gives calls in flight must not be spent on compiling.
    async fn wind_down(&mut self) {
        self.host.end_subscriptions();
        loop {
            tokio::time::sleep(Duration::from_millis(1)).await;
            if self.host.catalog().waiting() == 0 {
                return;
            }
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = sonic_rs::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let (pushed, outbox) = (self.outbox.push(&message), self.outbox.clone());
        async move {
            outbox.has_room().await;
            pushed
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if self.batched >= BATCH {
                tokio::task::yield_now().await;
                self.batched = 0;
            }
            self.outbox.has_room().await;
            let Some(line) = self.lines.next().await else { break };
            self.batched += 1;
            let refusal = match line {
                Line::Whole([]) => continue,
                Line::Whole(bytes) => match message::parse(bytes) {
                    // rmcp would end a session that opens with an answer to nothing.
                    Ok(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
                        if !self.has_asked =>
                    {
                        continue;
                    }
                    Ok(message) => return Some(message),
                    Err(refusal) => *refusal,
                },
                Line::TooLong(ends) => message::oversized(ends),
            };
            self.outbox.push(&refusal).ok();
        }
        self.wind_down().await;
        None
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
