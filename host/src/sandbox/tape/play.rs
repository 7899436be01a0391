//! Answering a request from a tape. Nothing is sent.

use std::mem::discriminant;
use std::time::Duration;

use belljar_telemetry::names;
use belljar_telemetry::otlp::SpanKind;
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use wasmtime_wasi_http::{Error, WasiBody};

use super::effects::{Body, Exchange, Message, Moment};
use super::{Mask, Tape, errors};
use crate::sandbox::Environment;

/// After such a pause, the tool is taken to have written all of its request.
const PAUSE: Duration = Duration::from_secs(1);
/// How long something waits for the tool to get as far as it had when it first arrived.
const GRACE: Duration = Duration::from_millis(500);
const MAX_BODY: usize = 8 << 20;
/// Of each kind, so that changes cannot crowd out an extra request.
const MAX_DEPARTURES: usize = 100;

/// A way in which a replay's requests are not the recording's.
#[derive(Clone)]
pub enum Departure {
    Extra(String),
    Missing(String),
    /// A part of a request, as it was and as it is.
    Changed {
        part: String,
        was: String,
        is: String,
    },
}

impl Tape {
    /// In the order in which they happened, and then the requests that were never made.
    pub fn departures(&self) -> Vec<Departure> {
        let reel = self.reel();
        let unasked = reel.effects.exchanges.iter().zip(&reel.asked).filter(|(_, asked)| !**asked);
        let missing = unasked.map(|(exchange, _)| Departure::Missing(exchange.summary()));
        let unused = reel.effects.store.iter().map(|it| Departure::Missing(it.what.clone()));
        reel.departures.iter().cloned().chain(missing).chain(unused.take(MAX_DEPARTURES)).collect()
    }

    pub(super) fn depart(&self, departure: Departure) {
        let mut reel = self.reel();
        reel.is_adrift = true;
        let alike =
            reel.departures.iter().filter(|it| discriminant(*it) == discriminant(&departure));
        if alike.count() < MAX_DEPARTURES {
            reel.departures.push(departure);
        }
    }

    pub(super) fn compare(&self, part: String, was: String, is: String) {
        if was != is {
            self.depart(Departure::Changed { part, was, is });
        }
    }

    /// The first exchange for this method and URL that has not been asked for yet.
    fn claim(&self, made: &Exchange) -> Option<Exchange> {
        let mut reel = self.reel();
        let mut all = reel.effects.exchanges.iter().zip(&reel.asked);
        let index = all.position(|(it, asked)| !asked && it.summary() == made.summary())?;
        reel.asked[index] = true;
        Some(reel.effects.exchanges[index].clone())
    }

    /// The request is looked up at once, so that one which the tool drops is still seen.
    pub(in crate::sandbox) fn play(
        &self,
        environment: &Environment,
        request: Request<WasiBody>,
    ) -> impl Future<Output = Result<Response<WasiBody>, Error>> + Send + use<> {
        let ((parts, body), started) = (request.into_parts(), Instant::now());
        let mut made = Exchange::of(&parts);
        Mask::default().exchange(&mut made);
        let recorded = self.claim(&made);
        match &recorded {
            Some(it) => {
                let part = format!("the headers of {}", made.summary());
                self.compare(part, headers(&it.request), headers(&made.request));
            }
            None => self.depart(Departure::Extra(made.summary())),
        }
        let span = environment.with(|call| {
            let span =
                call.recorder.open_own(&made.method, SpanKind::Client, call.recorder.current());
            if let Some(open) = call.recorder.span(span) {
                open.set(names::URL_FULL, &made.url).fail("Abandoned");
            }
            span
        });
        let (tape, environment) = (self.clone(), environment.clone());
        async move {
            let answer = match recorded {
                Some(recorded) => tape.respond(recorded, body, started).await,
                None => Err(Error::HttpRequestDenied),
            };
            environment.with(|call| {
                let open = call.recorder.span(span?)?;
                match &answer {
                    Ok(it) => {
                        open.set(names::HTTP_RESPONSE_STATUS_CODE, it.status().as_u16()).recover()
                    }
                    Err(error) => open.fail(&errors::written(error)),
                }
                call.recorder.end(span?);
                Some(())
            });
            answer
        }
    }

    async fn respond(
        self,
        recorded: Exchange,
        mut body: WasiBody,
        started: Instant,
    ) -> Result<Response<WasiBody>, Error> {
        let part = format!("the body of {}", recorded.summary());
        let Exchange { request, status, response, chunks, end, .. } = recorded;
        // The body of a request that was refused was never read.
        if status.is_some() || end.is_none() || !request.body.0.is_empty() {
            let mut sent = Vec::new();
            while sent.len() < MAX_BODY
                && let Ok(Some(Ok(frame))) = timeout(PAUSE, body.frame()).await
            {
                sent.extend(frame.into_data().unwrap_or_default());
            }
            self.compare(
                part,
                request.body.readable(),
                Body(Mask::default().bytes(&sent)).readable(),
            );
        }
        let tape = self.clone();
        let ending = async move {
            let Some((error, at)) = end else { return std::future::pending().await };
            tape.reach(at, started).await;
            error.as_deref().map(errors::revived)
        };
        let Some((status, at)) = status else {
            let error = ending.await;
            self.reel().place.responses += 1;
            return Err(error.unwrap_or(Error::HttpResponseIncomplete));
        };
        self.reach(at, started).await;
        self.reel().place.responses += 1;

        // Masking may have changed the length, so the last chunk takes what is left.
        let (mut rest, count) = (Bytes::from(response.body.0), chunks.len());
        let frames = stream::iter(chunks).enumerate().then(move |(index, (length, at))| {
            let length = if index + 1 == count { rest.len() } else { length.min(rest.len()) };
            let (chunk, tape) = (rest.split_to(length), self.clone());
            async move {
                tape.reach(at, started).await;
                Ok(Frame::data(chunk))
            }
        });
        let frames =
            frames.chain(stream::once(ending).filter_map(|error| async { error.map(Err) }));
        let head = Response::builder().status(status);
        let head = response
            .headers
            .into_iter()
            .fold(head, |head, (name, value)| head.header(name, value.into_bytes()));
        head.body(BodyExt::boxed_unsync(StreamBody::new(frames)))
            .map_err(|_| Error::HttpProtocolError)
    }

    /// Waits as long as the tool first did, so that its own timers win the same races. It then
    /// waits until the tool has read its clocks as often and had as many responses.
    async fn reach(&self, moment: Moment, started: Instant) {
        let due = started + Duration::from_micros(moment.micros);
        if due > Instant::now() {
            sleep_until(due).await;
        }
        let is_there = || {
            let (reel, then) = (self.reel(), moment.place);
            let has_read =
                reel.place.readings.iter().zip(then.readings).all(|(now, then)| *now >= then);
            reel.is_adrift || has_read && reel.place.responses >= then.responses
        };
        let catching_up = async {
            while !is_there() {
                sleep(Duration::from_millis(1)).await;
            }
        };
        if timeout(GRACE, catching_up).await.is_err() {
            self.reel().is_adrift = true;
        }
    }
}

/// The length follows from the body, which is compared itself.
fn headers(request: &Message) -> String {
    let compared = request.headers.iter().filter(|(name, _)| name != "content-length");
    compared.map(|(name, value)| format!("{name}: {value}\n")).collect()
}
