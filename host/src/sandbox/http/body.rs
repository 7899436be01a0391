//! A request's body, read ahead so that it can be checked, given a length and sent again.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue, Method};
use http_body::Body as _;
use http_body_util::{BodyExt, Full, StreamBody};
use wasmtime_wasi_http::{Error, WasiBody};

use super::lookout::Lookout;
use super::overrides::Shape;
use super::rule::{Effect, reads_by_default};
use super::{Admitted, refusal};
use crate::sandbox::{Approve, Environment, Reservation};

pub(super) const MAX_HELD_BYTES: usize = 4 << 20;
/// For all of one call's requests together.
pub(super) const MAX_HELD_BY_CALL: usize = 4 * MAX_HELD_BYTES;
/// After such a pause, the tool is taken to be waiting for the response.
const PAUSE: Duration = Duration::from_secs(1);
const HIDES_A_METHOD: &str =
    "which may hide another method: a `_method` must come early in a body, as plain UTF-8";
const UNREADABLE: &str = "which may hide another method: its body is not UTF-8, gzip or deflate";

pub(super) struct Body {
    /// All of it, unless there is a `rest`.
    pub start: Bytes,
    rest: Option<WasiBody>,
    held: Held,
}

/// Counts what has been read ahead, until it is dropped.
struct Held {
    environment: Environment,
    bytes: usize,
    memory: Reservation,
}

impl Held {
    /// Whether there is room for more after these.
    fn add(&mut self, bytes: usize) -> bool {
        self.bytes += bytes;
        self.memory.absorb(self.environment.sandbox.holdings.account.charge(bytes as u64));
        let by_call = self.environment.http.held_bytes.fetch_add(bytes, Relaxed) + bytes;
        self.bytes <= MAX_HELD_BYTES && by_call <= MAX_HELD_BY_CALL
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.environment.http.held_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

fn is_running(environment: &Environment) -> bool {
    environment.with(|_| ()).is_some()
}

impl Body {
    pub async fn read(request: &Admitted, mut body: WasiBody) -> Result<Self, Error> {
        let environment = request.environment.clone();
        let memory = environment.sandbox.holdings.account.charge(0);
        let mut held = Held { environment, bytes: 0, memory };
        // Tools open a body for any request, and may leave that of a GET unfinished.
        let is_optional =
            reads_by_default(&request.method) && !request.headers.contains_key(CONTENT_LENGTH);
        let mut start = Vec::new();
        let is_whole = loop {
            if body.is_end_stream() {
                break true;
            }
            let has_none = is_optional && start.is_empty();
            match tokio::time::timeout(PAUSE, body.frame()).await {
                Ok(None) => break true,
                Ok(Some(Err(_))) | Err(_) if has_none => break true,
                Ok(Some(frame)) => {
                    let chunk = frame?.into_data().unwrap_or_default();
                    start.extend_from_slice(&chunk);
                    if !held.add(chunk.len()) {
                        break false;
                    }
                }
                Err(_) if request.must_be_seen_whole() || start.is_empty() => {}
                Err(_) => break false,
            }
        };
        Ok(Self { start: start.into(), rest: (!is_whole).then_some(body), held })
    }

    /// Has a lookout check what could not be judged of a write that nobody approves.
    pub async fn watch(&mut self, request: &Admitted, effect: Effect) -> Result<(), Error> {
        if effect != Effect::Write(Approve::No) || self.is_whole() && self.start.is_empty() {
            return Ok(());
        }
        let is_obscure = Shape::of(&request.outgoing.headers).obscures(&self.start);
        if self.is_whole() && !is_obscure || request.may_use_any_method() {
            return Ok(());
        }
        let mut lookout =
            Lookout::new(&request.outgoing.headers).ok_or_else(|| request.refuse(UNREADABLE))?;
        if !is_obscure {
            lookout.skip(&self.start);
        } else if !lookout.passes(self.start.clone(), || is_running(&request.environment)).await {
            return Err(request.refuse(HIDES_A_METHOD));
        }
        let Some(rest) = self.rest.take() else { return Ok(()) };
        let sender = (request.environment.clone(), request.method.clone(), request.url.clone());
        let frames =
            stream::try_unfold((rest, lookout, sender), async |(mut rest, mut lookout, sender)| {
                let Some(frame) = rest.frame().await.transpose()? else { return Ok(None) };
                let ((environment, method, url), chunk) = (&sender, frame.data_ref().cloned());
                if !lookout.passes(chunk.unwrap_or_default(), || is_running(environment)).await {
                    environment
                        .with(|call| refusal::ungrantable(call, method, url, HIDES_A_METHOD));
                    return Err(Error::HttpRequestDenied);
                }
                Ok(Some((frame, (rest, lookout, sender))))
            });
        self.rest = Some(StreamBody::new(frames).boxed_unsync());
        Ok(())
    }

    pub fn is_whole(&self) -> bool {
        self.rest.is_none()
    }

    /// Sets the header that says where the body ends, as curl would.
    pub fn frame(&self, method: &Method, headers: &mut HeaderMap) {
        let expects_one = matches!(*method, Method::POST | Method::PUT | Method::PATCH);
        let is_declared = headers.contains_key(CONTENT_LENGTH);
        if self.is_whole() && (expects_one || is_declared || !self.start.is_empty()) {
            headers.insert(CONTENT_LENGTH, self.start.len().into());
        } else if !self.is_whole() && !is_declared {
            // Otherwise the client drops the body of a GET.
            headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
    }

    /// In a form that the client cannot send twice. Only a whole body can be taken again.
    pub fn take(&mut self) -> reqwest::Body {
        let Some(rest) = self.rest.take() else {
            return reqwest::Body::wrap(Full::new(self.start.clone()));
        };
        // A kept instance must not go on writing during another call, which has other rights.
        let environment = self.held.environment.clone();
        let rest = rest
            .into_data_stream()
            .map(move |chunk| environment.with(|_| chunk).unwrap_or(Err(Error::HttpRequestDenied)));
        reqwest::Body::wrap_stream(stream::iter([Ok(self.start.clone())]).chain(rest))
    }
}
