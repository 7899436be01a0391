//! Building replies, and reshaping those that rmcp builds.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use serde::Deserialize;
use serde::de::IgnoredAny;

pub type Reply = Response<BoxBody<Bytes, Infallible>>;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

pub fn whole(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()).boxed());
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}

pub fn text(status: StatusCode, body: &'static str) -> Reply {
    whole(status, "text/plain; charset=utf-8", body)
}

pub fn is_stream(reply: &Reply) -> bool {
    reply.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == EVENT_STREAM)
}

/// Waits for the start of a reply. In a session rmcp always opens a stream; if its first event is
/// the answer, plain JSON takes one write in place of three.
pub async fn settle(reply: Reply) -> Reply {
    if !is_stream(&reply) {
        return reply;
    }
    let (mut head, mut body) = reply.into_parts();
    let first = body.frame().await.and_then(|Ok(frame)| frame.into_data().ok()).unwrap_or_default();
    if let Some(answer) = answer_in(&first) {
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        return Response::from_parts(head, Full::new(first.slice_ref(answer)).boxed());
    }
    let frames = stream::iter([Ok(Frame::data(first))]).chain(BodyStream::new(body));
    Response::from_parts(head, BoxBody::new(StreamBody::new(frames)))
}

/// Keeps `held` until the last of the reply's bytes has been written, or thrown away.
pub fn holding<T: Send + Sync + 'static>(held: Arc<T>, reply: Reply) -> Reply {
    reply.map(|body| BoxBody::new(Holding { inner: body, held }))
}

struct Holding<B, T> {
    inner: B,
    held: Arc<T>,
}

impl<T> AsRef<[u8]> for Holding<Bytes, T> {
    fn as_ref(&self) -> &[u8] {
        &self.inner
    }
}

/// `map_frame` would lose the body's length.
impl<T: Send + Sync + 'static> Body for Holding<BoxBody<Bytes, Infallible>, T> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let polled = Pin::new(&mut self.inner).poll_frame(context);
        let hold = |inner| Bytes::from_owner(Holding { inner, held: self.held.clone() });
        polled.map_ok(|frame| frame.map_data(hold))
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

/// The event's message, unless that is a notification or a request to the client.
pub fn answer_in(event: &[u8]) -> Option<&[u8]> {
    #[derive(Deserialize)]
    struct Message {
        method: Option<IgnoredAny>,
    }
    let data = event.strip_prefix(b"data: ")?;
    let data = &data[..memchr::memchr(b'\n', data)?];
    serde_json::from_slice::<Message>(data).ok()?.method.is_none().then_some(data)
}

/// Ends a stream that would otherwise never end.
pub fn until(end: impl Future<Output = ()> + Send + 'static, reply: Reply) -> Reply {
    // A body must be `Sync`, which a shared future is.
    let end = end.boxed().shared();
    reply.map(|body| BoxBody::new(StreamBody::new(BodyStream::new(body).take_until(end))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_replaces_a_stream() {
        let answer = r#"{"id":1,"result":{"method":"GET"}}"#;
        assert_eq!(
            answer_in(format!("data: {answer}\nid: 0/1\n\n").as_bytes()),
            Some(answer.as_bytes())
        );
        assert_eq!(answer_in(b"data: {\"id\":1,\"method\":\"roots/list\"}\n\n"), None);
        assert_eq!(answer_in(b":\n\n"), None);
    }
}
