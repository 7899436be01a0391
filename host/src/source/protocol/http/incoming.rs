//! A response as the messages in it, be it JSON or an event stream, under a cap on memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::BodyExt;
use serde_json::Value;
use sse_stream::SseStream;
use wasmtime_wasi_http::WasiBody;

use super::Trouble;
use super::wire::SESSION_ID;
use crate::config::Size;
use crate::sandbox::Environment;
use crate::source::protocol::listing::MAX_BYTES;
use crate::source::protocol::replies::WIRE_BYTES_PER_BYTE;

/// What is read of a failure's body.
const FAILURE_BYTES: usize = 16 << 10;
/// A message up to this size is not counted against `total_memory`.
const SMALL_MESSAGE: u64 = 64 << 10;

pub(super) type Incoming = BoxStream<'static, Result<Heard, Trouble>>;

pub(super) enum Heard {
    SessionId(HeaderValue),
    /// The id of an event, after which a broken stream can go on.
    Place(HeaderValue),
    /// How long to wait before that.
    Pause(Duration),
    Message(String),
    /// A JSON-RPC error, with a status that tells of a bad request.
    Rejection(StatusCode, Value),
}

pub(super) fn incoming(
    environment: &Environment,
    response: impl Future<Output = Result<Response<WasiBody>, Trouble>> + Send + 'static,
) -> Incoming {
    let environment = environment.clone();
    stream::once(async move { open(environment, response.await?).await }).try_flatten().boxed()
}

async fn open(environment: Environment, response: Response<WasiBody>) -> Result<Incoming, Trouble> {
    let (parts, body) = response.into_parts();
    let chunks = body.into_data_stream().map_err(Trouble::Unreachable).boxed();
    if !parts.status.is_success() {
        let text = start_of(chunks).await;
        let error = serde_json::from_str(&text).ok().and_then(|it: Value| it.get("error").cloned());
        let is_bad_request =
            [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND].contains(&parts.status);
        return match error.filter(|error| is_bad_request && error["code"].is_i64()) {
            Some(error) => Ok(stream::iter([Ok(Heard::Rejection(parts.status, error))]).boxed()),
            None => Err(Trouble::of_status(parts.status, &parts.headers, &text)),
        };
    }
    let id = parts.headers.get(SESSION_ID).map(|id| Ok(Heard::SessionId(id.clone())));
    let kind = parts.headers.get(header::CONTENT_TYPE).map(|it| it.as_bytes().to_ascii_lowercase());
    let held = Arc::new(AtomicU64::new(0));
    let chunks = capped(chunks, environment, held.clone());
    let messages = match kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
        true => events(chunks, held),
        false => whole(chunks),
    };
    Ok(stream::iter(id).chain(messages).boxed())
}

type Chunks = BoxStream<'static, Result<Bytes, Trouble>>;

async fn start_of(mut chunks: Chunks) -> String {
    let mut start = Vec::new();
    while start.len() < FAILURE_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        start.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&start).into()
}

/// `held` counts the bytes of the message that is being gathered.
fn capped(chunks: Chunks, environment: Environment, held: Arc<AtomicU64>) -> Chunks {
    let sandbox = &environment.sandbox;
    let limit = sandbox.limits.output.0.saturating_mul(WIRE_BYTES_PER_BYTE as u64);
    let limit = limit.max(MAX_BYTES as u64);
    let memory = sandbox.holdings.account.charge(0);
    let state = (chunks, memory, environment, held);
    let capped =
        stream::try_unfold(state, move |(mut chunks, mut memory, environment, held)| async move {
            let Some(chunk) = chunks.try_next().await? else { return Ok(None) };
            let size = held.fetch_add(chunk.len() as u64, Relaxed) + chunk.len() as u64;
            if size > limit {
                return Err(Trouble::TooLarge(Size(limit)));
            }
            if size > SMALL_MESSAGE && !memory.grow_to(size, &environment.precedence).await {
                return Err(Trouble::NoMemory);
            }
            Ok(Some((chunk, (chunks, memory, environment, held))))
        });
    capped.boxed()
}

fn whole(chunks: Chunks) -> Incoming {
    let bytes = chunks.try_fold(Vec::new(), |mut all, chunk| async move {
        all.extend_from_slice(&chunk);
        Ok(all)
    });
    let text = |bytes| String::from_utf8(bytes).map_err(|_| Trouble::nonsense("it is not UTF-8"));
    let message = async move { Ok::<_, Trouble>(Some(text(bytes.await?)?)) };
    let message = stream::once(message).try_filter_map(|text| async move {
        Ok(text.filter(|it| !it.is_empty()).map(Heard::Message))
    });
    message.boxed()
}

fn events(chunks: Chunks, held: Arc<AtomicU64>) -> Incoming {
    let events = SseStream::from_bytes_stream(chunks).map_err(|error| match error {
        sse_stream::Error::Body(cause) => cause.downcast().map_or(Trouble::Ended, |cause| *cause),
        other => Trouble::nonsense(&format!("its event stream is malformed ({other})")),
    });
    let heard = events.map_ok(move |event| {
        held.store(0, Relaxed);
        let place = event.id.and_then(|id| id.try_into().ok()).map(Heard::Place);
        let pause = event.retry.map(|millis| Heard::Pause(Duration::from_millis(millis)));
        let is_message = event.event.is_none_or(|kind| kind == "message");
        let message = event.data.filter(|it| is_message && !it.is_empty()).map(Heard::Message);
        stream::iter([place, pause, message].into_iter().flatten().map(Ok))
    });
    heard.try_flatten().boxed()
}
