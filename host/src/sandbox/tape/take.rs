//! Noting a request and its response as they pass.

use std::time::Instant;

use futures::{StreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use wasmtime_wasi_http::{Error, WasiBody};

use super::effects::{Exchange, Moment, listed};
use super::{Tape, errors};

/// What an exchange or a chunk takes beside its text.
const OVERHEAD: usize = 100;

/// One exchange on a tape.
#[derive(Clone)]
pub struct Take {
    tape: Tape,
    index: usize,
    started: Instant,
}

impl Tape {
    /// Gives the request back, with a body that is noted as it is read.
    pub(in crate::sandbox) fn take(
        &self,
        request: Request<WasiBody>,
    ) -> (Request<WasiBody>, Option<Take>) {
        let (parts, body) = request.into_parts();
        let (exchange, mut reel) = (Exchange::of(&parts), self.reel());
        let take = Take {
            tape: self.clone(),
            index: reel.effects.exchanges.len(),
            started: Instant::now(),
        };
        let is_noted = reel.fits(OVERHEAD + exchange.url.len() + size(&exchange.request.headers));
        reel.effects.exchanges.extend(is_noted.then_some(exchange));
        let noting = take.clone();
        let body = body.map_frame(move |frame| {
            let data = frame.data_ref().map_or(&[][..], |data| data);
            noting.note(data.len(), |exchange, _| exchange.request.body.0.extend(data));
            frame
        });
        (Request::from_parts(parts, body.boxed_unsync()), is_noted.then_some(take))
    }
}

fn size(headers: &[(String, String)]) -> usize {
    headers.iter().map(|(name, value)| name.len() + value.len() + 8).sum()
}

impl Take {
    fn note(&self, bytes: usize, change: impl FnOnce(&mut Exchange, Moment)) {
        let mut reel = self.tape.reel();
        let now = Moment { micros: self.started.elapsed().as_micros() as u64, place: reel.place };
        if reel.fits(bytes)
            && let Some(exchange) = reel.effects.exchanges.get_mut(self.index)
        {
            change(exchange, now);
        }
    }

    fn end(&self, error: Option<&Error>) {
        self.note(0, |exchange, now| {
            _ = exchange.end.get_or_insert((error.map(errors::written), now))
        });
    }

    pub fn response(
        self,
        answer: Result<Response<WasiBody>, Error>,
    ) -> Result<Response<WasiBody>, Error> {
        match &answer {
            Ok(response) => {
                let headers = listed(response.headers());
                self.note(size(&headers), |exchange, now| {
                    exchange.status = Some((response.status().as_u16(), now));
                    exchange.response.headers = headers;
                });
            }
            Err(error) => self.end(Some(error)),
        }
        self.tape.reel().place.responses += 1;
        Ok(answer?.map(|body| {
            let frames = stream::unfold((body, self), |(mut body, take)| async move {
                let frame = body.frame().await;
                match frame.as_ref().map(|it| it.as_ref().map(|frame| frame.data_ref())) {
                    Some(Ok(Some(data))) => take.note(OVERHEAD + data.len(), |exchange, now| {
                        exchange.response.body.0.extend(data);
                        exchange.chunks.push((data.len(), now));
                    }),
                    Some(Ok(None)) => {}
                    Some(Err(error)) => take.end(Some(error)),
                    None => take.end(None),
                }
                Some((frame?, (body, take)))
            });
            BodyExt::boxed_unsync(StreamBody::new(frames.fuse()))
        }))
    }
}
