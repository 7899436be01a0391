//! What a tape holds, as it is stored. It is what the tool saw, so no credential that the host
//! adds is ever in it.

use std::collections::VecDeque;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use belljar_telemetry::Propagators;
use http::HeaderMap;
use http::request::Parts;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::sandbox::store::Refusal;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Effects {
    /// All of its randomness comes from this.
    pub seed: String,
    /// Each reading of the wall clock, and of the monotonic one, in nanoseconds.
    pub clocks: [Vec<u64>; 2],
    pub exchanges: Vec<Exchange>,
    /// To questions in the middle of its run.
    pub answers: Vec<Result<Value, String>>,
    #[serde(default)]
    pub store: VecDeque<StoreUse>,
}

/// One operation on its store, and the reply.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StoreUse {
    pub what: String,
    /// Only for masking, since `what` names them.
    #[serde(skip)]
    pub keys: Vec<String>,
    pub given: Vec<Body>,
    pub found: Vec<Option<Body>>,
    pub number: Option<i64>,
    pub refusal: Option<Refusal>,
}

impl StoreUse {
    pub(super) fn values(&mut self) -> impl Iterator<Item = &mut Body> {
        self.given.iter_mut().chain(self.found.iter_mut().flatten())
    }
}

impl fmt::Display for StoreUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "> {}", self.what)?;
        let given = self.given.iter().map(|value| ('>', value));
        for (margin, value) in given.chain(self.found.iter().flatten().map(|value| ('<', value))) {
            value.readable().lines().try_for_each(|line| writeln!(f, "{margin} {line}"))?;
        }
        self.number.iter().try_for_each(|number| writeln!(f, "< {number}"))?;
        self.refusal.iter().try_for_each(|refusal| writeln!(f, "Failed: {refusal}"))
    }
}

/// How far a call has got.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Place {
    pub readings: [usize; 2],
    pub responses: usize,
}

/// When something reached the tool.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Moment {
    /// Since its request was made.
    pub micros: u64,
    pub place: Place,
}

pub type Headers = Vec<(String, String)>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Exchange {
    pub method: String,
    pub url: String,
    pub request: Message,
    /// None if no response came while the tool waited.
    pub status: Option<(u16, Moment)>,
    pub response: Message,
    /// The lengths in which the response's body arrived.
    pub chunks: Vec<(usize, Moment)>,
    /// None if the tool did not wait for the end. Otherwise the error, if there was one.
    pub end: Option<(Option<String>, Moment)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Message {
    pub headers: Headers,
    pub body: Body,
}

#[derive(Clone, Default, PartialEq)]
pub struct Body(pub Vec<u8>);

impl Body {
    pub(super) fn readable(&self) -> String {
        str::from_utf8(&self.0).map_or_else(|_| self.0.escape_ascii().to_string(), String::from)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Written<'a> {
    Text(std::borrow::Cow<'a, str>),
    Binary { base64: String },
}

impl Serialize for Body {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let binary = |_| Written::Binary { base64: STANDARD.encode(&self.0) };
        str::from_utf8(&self.0)
            .map_or_else(binary, |it| Written::Text(it.into()))
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Body {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Written::deserialize(deserializer)? {
            Written::Text(text) => Ok(Self(text.into_owned().into())),
            Written::Binary { base64 } => {
                STANDARD.decode(base64).map(Self).map_err(de::Error::custom)
            }
        }
    }
}

pub fn listed(headers: &HeaderMap) -> Headers {
    let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect()
}

impl Exchange {
    /// Without the trace's headers, which the host replaces and which differ in each run.
    pub(super) fn of(request: &Parts) -> Self {
        let mut headers = listed(&request.headers);
        headers.retain(|(name, _)| !Propagators::KEYS.contains(&name.as_str()));
        headers.sort();
        let (method, url) = (request.method.to_string(), request.uri.to_string());
        Self { method, url, request: Message { headers, body: Body::default() }, ..Self::default() }
    }

    pub fn summary(&self) -> String {
        format!("{} {}", self.method, self.url)
    }
}

impl Message {
    /// Each line after `margin`, so that a body cannot pass for anything else.
    fn write(&self, f: &mut fmt::Formatter<'_>, margin: char) -> fmt::Result {
        self.headers
            .iter()
            .try_for_each(|(name, value)| writeln!(f, "{margin} {name}: {value}"))?;
        match str::from_utf8(&self.body.0) {
            Ok("") => Ok(()),
            Ok(text) => {
                [""].into_iter().chain(text.lines()).try_for_each(|it| writeln!(f, "{margin} {it}"))
            }
            Err(_) => writeln!(f, "{margin} ({} bytes that are not text)", self.body.0.len()),
        }
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "> {}", self.summary())?;
        self.request.write(f, '>')?;
        if let Some((status, at)) = &self.status {
            writeln!(f, "< {status}, after {:.1} ms", at.micros as f64 / 1e3)?;
            self.response.write(f, '<')?;
        }
        match (&self.end, &self.status) {
            (Some((Some(error), _)), _) => writeln!(f, "Failed: {error}"),
            (None, None) => writeln!(f, "No response came while the tool waited."),
            _ => Ok(()),
        }
    }
}
