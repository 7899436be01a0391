//! One request to a provider, whose reply comes whole or as a stream.

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::Bytes;
use belljar_telemetry::redact::{Redactor, clip};
use futures::{Stream, StreamExt, TryStreamExt};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use reqwest::Response;
use serde_json::Value;
use sse_stream::{Sse, SseStream};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::api::{Api, Listener, Piece, Settings};
use super::{Failure, refusal};
use crate::conversation::{Conversation, Reply};

/// A stream spends some 300 bytes on each token.
const MAX_BODY_MIB: usize = 64;
const EXCERPT_CHARS: usize = 400;
/// How long a stream that has reported an error is read on, since its usage comes last.
const WAIT_FOR_USAGE: Duration = Duration::from_secs(2);

pub struct Endpoint {
    pub api: &'static Api,
    pub settings: Settings,
    pub client: reqwest::Client,
    pub url: Url,
    /// The longest silence.
    pub timeout: Duration,
    pub key_variable: &'static str,
    /// For a provider that quotes the key in an error.
    pub redactor: Redactor,
}

impl Endpoint {
    pub async fn chat(
        &self,
        conversation: &Conversation,
        listener: Listener<'_>,
    ) -> Result<Reply, Failure> {
        // Ollama reads only the old name of the limit, and says nothing of the new. OpenAI behind
        // a gateway refuses the old one, and names the new.
        let refuses = &self.settings.refuses_max_tokens;
        let was_known = refuses.load(Ordering::Relaxed);
        match self.post(conversation, listener).await {
            Err(failure) if !was_known && failure.message.contains("max_completion_tokens") => {
                refuses.store(true, Ordering::Relaxed);
                let again = self.post(conversation, listener).await;
                refuses.store(again.is_ok(), Ordering::Relaxed);
                again
            }
            result => result,
        }
    }

    async fn post(
        &self,
        conversation: &Conversation,
        listener: Listener<'_>,
    ) -> Result<Reply, Failure> {
        let body = (self.api.request)(&self.settings, conversation);
        let sent = timeout(self.timeout, self.client.post(self.url.clone()).json(&body).send());
        let response = sent.await.map_err(|_| self.silent())?.map_err(|it| self.lost(it))?;
        let kind = response.headers().get(CONTENT_TYPE).map(|it| it.as_bytes());
        let is_stream = kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"));
        let mut document = Value::Null;
        let read = if is_stream && response.status().is_success() {
            self.read_stream(response, &mut document, listener).await
        } else {
            let whole = timeout(self.timeout, self.read_whole(response, &mut document));
            whole.await.unwrap_or_else(|_| Err(self.silent()))
        };
        let reply = read.and_then(|()| self.check(&document)).and_then(|()| {
            (self.api.reply)(&document).ok_or_else(|| self.misunderstood(&document.to_string()))
        });
        reply.map_err(|failure| Failure { usage: (self.api.usage)(&document["usage"]), ..failure })
    }

    async fn read_whole(&self, response: Response, document: &mut Value) -> Result<(), Failure> {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = self.chunks(response).try_collect::<Vec<_>>().await?.concat();
        let parsed = serde_json::from_slice(&body).map(|it| *document = it);
        if status.is_success() {
            return parsed.map_err(|error| self.misunderstood(&error.to_string()));
        }
        let text = String::from_utf8_lossy(&body).into();
        let error = refusal::error_in(document).unwrap_or(&text);
        Err(self.refused(Some(status.as_u16()), &headers, error))
    }

    async fn read_stream(
        &self,
        response: Response,
        document: &mut Value,
        listener: Listener<'_>,
    ) -> Result<(), Failure> {
        let mut events = pin!(SseStream::from_bytes_stream(self.chunks(response)));
        // Only tokens move it, since a gateway keeps a dead request's stream alive.
        let mut deadline = Instant::now() + self.timeout;
        let mut reported = None;
        let ending = loop {
            let event = timeout_at(deadline, self.next_event(&mut events)).await;
            let event = match event.unwrap_or_else(|_| Err(self.silent())) {
                Ok(Some(event)) => event,
                Ok(None) if (self.api.is_whole)(document) => break Ok(()),
                Ok(None) => break Err(self.broken_off()),
                Err(failure) => break Err(failure),
            };
            if let (None, Err(failure)) = (&reported, self.check(&event)) {
                (reported, deadline) = (Some(failure), Instant::now() + WAIT_FOR_USAGE);
            }
            match (self.api.absorb)(document, event) {
                Piece::Tokens(text) if reported.is_none() => {
                    deadline = Instant::now() + self.timeout;
                    listener(&text);
                }
                Piece::Tokens(_) | Piece::Nothing => {}
                Piece::End => break Ok(()),
            }
        };
        reported.map_or(ending, Err)
    }

    /// `None` at the end of the stream, which need not be the end of the reply.
    async fn next_event(
        &self,
        events: &mut (impl Stream<Item = Result<Sse, sse_stream::Error>> + Unpin),
    ) -> Result<Option<Value>, Failure> {
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(cause) => {
                    cause.downcast().map_or_else(|it| self.misunderstood(&it.to_string()), |it| *it)
                }
                error => self.misunderstood(&error.to_string()),
            })?;
            match event.data.as_deref().unwrap_or_default().trim() {
                "" => {}
                "[DONE]" => break,
                data => {
                    return serde_json::from_str(data)
                        .map(Some)
                        .map_err(|_| self.misunderstood(data));
                }
            }
        }
        Ok(None)
    }

    fn chunks(&self, response: Response) -> impl Stream<Item = Result<Bytes, Failure>> + Send {
        let mut size = 0;
        response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| self.lost(error))?;
            size += chunk.len();
            if size > MAX_BODY_MIB << 20 {
                return Err(self.misunderstood(&format!("it is over {MAX_BODY_MIB} MiB")));
            }
            Ok(chunk)
        })
    }

    fn check(&self, document: &Value) -> Result<(), Failure> {
        let error = refusal::error_in(document);
        error.map_or(Ok(()), |error| Err(self.refused(None, &HeaderMap::new(), error)))
    }

    fn refused(&self, status: Option<u16>, headers: &HeaderMap, error: &Value) -> Failure {
        let failure = refusal::judge(status, headers, error, self.key_variable);
        let (origin, said) = (self.origin(), self.excerpt(&refusal::words(error)));
        let what = status.map_or("with an error".into(), |status| status.to_string());
        Failure {
            message: format!("{origin} answered {what} ({said}); {}", failure.message),
            ..failure
        }
    }

    fn misunderstood(&self, why: &str) -> Failure {
        let (origin, why) = (self.origin(), self.excerpt(why));
        let message =
            format!("{origin} sent no model reply ({why}); check LLM_MODE and LLM_BASE_URL");
        Failure::new("invalid_response", message)
    }

    fn broken_off(&self) -> Failure {
        let origin = self.origin();
        let message = format!("{origin} broke off its reply; ask again, or try LLM_STREAM=off");
        Failure { transient: true, ..Failure::new("connection_error", message) }
    }

    fn silent(&self) -> Failure {
        let (origin, limit) = (self.origin(), humantime::format_duration(self.timeout));
        let message = format!("{origin} wrote nothing for {limit}; raise LLM_TIMEOUT");
        Failure { transient: true, ..Failure::new("timeout", message) }
    }

    fn lost(&self, error: reqwest::Error) -> Failure {
        let (origin, error) = (self.origin(), anyhow::Error::from(error.without_url()));
        let message = format!("cannot reach {origin} ({}); check LLM_BASE_URL", error.root_cause());
        Failure { transient: true, ..Failure::new("connection_error", message) }
    }

    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    fn excerpt(&self, text: &str) -> String {
        clip(&self.redactor.redact(text.trim()), EXCERPT_CHARS).into()
    }
}
