//! One call's line to a server: each message is a POST, and the reply comes in its response.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use sonic_rs::LazyValue;
use tokio::time::timeout;

use super::incoming::{Heard, Incoming, incoming};
use super::wire::{Address, MODERN, Route, Sending, Session};
use super::{Trouble, headers};
use crate::sandbox::{Environment, Reads, workers};
use crate::source::protocol::connection::{Connection, client_info};

const META: &str = "io.modelcontextprotocol/";
/// For a request that the call can do without.
const BRIEFLY: Duration = Duration::from_secs(2);
/// Before a broken stream is asked for again, unless the server says otherwise.
const USUAL_PAUSE: Duration = Duration::from_millis(500);

pub struct Link<'a> {
    pub(super) environment: &'a Environment,
    pub(super) session: Session,
    /// Whether the session is this link's alone.
    pub(super) ends_session: bool,
    address: Address,
    tools: &'a [Value],
    awaited: Option<Awaited>,
    /// The response to the last request.
    replies: Incoming,
    /// What the server says outside any request.
    aside: Incoming,
}

/// The request whose reply has not come.
struct Awaited {
    id: u64,
    /// Taken when it is sent.
    headers: Option<HeaderMap>,
    is_write: bool,
    place: Option<HeaderValue>,
    pause: Duration,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<LazyValue<'a>>,
    method: Option<LazyValue<'a>>,
    error: Option<LazyValue<'a>>,
}

impl<'a> Link<'a> {
    /// `tools` are the definitions that calls are made from.
    pub fn new(environment: &'a Environment, address: Address, tools: &'a [Value]) -> Self {
        Self {
            environment,
            session: Session::default(),
            ends_session: false,
            address,
            tools,
            awaited: None,
            replies: stream::empty().boxed(),
            aside: stream::empty().boxed(),
        }
    }

    /// What the server may ask. A session outlives a call, so it goes by the manifest alone. An
    /// instance takes one request at a time, so in a session it could never get the answer.
    pub(super) fn capabilities(&self) -> Value {
        let granted = self.environment.sandbox.grants.ask.iter();
        let offered = granted.filter(|kind| match self.session.is_modern() {
            true => self.environment.can_ask(**kind),
            false => matches!(self.address.route, Route::Network),
        });
        offered.map(|kind| (kind.name(), json!({}))).collect()
    }

    /// Some servers put their questions on the session's own stream, not on the call's.
    pub(super) async fn listen_aside(&mut self) {
        if self.session.id.is_some() && self.capabilities() != json!({}) {
            let mut opening = self.http(Method::GET, HeaderMap::new(), String::new(), false);
            let early = timeout(BRIEFLY, &mut opening).await;
            let opened = early.map_or(opening, |opened| std::future::ready(opened).boxed());
            self.aside = incoming(self.environment, opened);
        }
    }

    /// Ends the session, if it is this link's alone.
    pub async fn close(&mut self) {
        send_briefly(self.closing_requests()).await;
    }

    /// They cancel the request that is still awaited, and end a session of its own.
    fn closing_requests(&mut self) -> Vec<Sending> {
        let awaited = self.awaited.take().filter(|_| !self.session.is_modern());
        if matches!(self.address.route, Route::Instance(_)) || self.session.version.is_none() {
            return Vec::new();
        }
        let cancel = awaited.map(|Awaited { id, .. }| {
            let (method, params) = ("notifications/cancelled", json!({"requestId": id}));
            (
                Method::POST,
                json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string(),
            )
        });
        let ends = std::mem::take(&mut self.ends_session) && self.session.id.is_some();
        let requests = cancel.into_iter().chain(ends.then(|| (Method::DELETE, String::new())));
        requests.map(|(method, body)| self.http(method, HeaderMap::new(), body, false)).collect()
    }

    fn http(&self, method: Method, headers: HeaderMap, body: String, is_write: bool) -> Sending {
        let mut request = self.session.request(method, headers, body);
        if !is_write {
            request.extensions_mut().insert(Reads);
        }
        self.address.send(self.environment, request)
    }

    /// Asks for the rest of a stream that broke. It runs nothing again.
    async fn resume(&mut self, trouble: Trouble) -> Result<(), Trouble> {
        let awaited = self.awaited.as_mut().filter(|_| self.session.id.is_some());
        let Some((place, pause)) = awaited.and_then(|it| Some((it.place.take()?, it.pause))) else {
            return Err(trouble);
        };
        tokio::time::sleep(pause).await;
        let mut headers = HeaderMap::new();
        headers.insert("last-event-id", place);
        let rest = self.http(Method::GET, headers, String::new(), false);
        self.replies = incoming(self.environment, rest);
        Ok(())
    }

    /// The message, if that is what was heard.
    fn take_in(&mut self, heard: Heard) -> Result<Option<String>, Trouble> {
        let Some(awaited) = &mut self.awaited else { return Ok(None) };
        let (id, error) = match heard {
            Heard::SessionId(id) if self.session.version.is_none() => {
                self.session.id = Some(id);
                return Ok(None);
            }
            Heard::SessionId(_) => return Ok(None),
            Heard::Place(place) => {
                awaited.place = Some(place);
                return Ok(None);
            }
            Heard::Pause(pause) => {
                awaited.pause = pause;
                return Ok(None);
            }
            Heard::Rejection(_, error) if self.session.is_modern() => {
                (awaited.id, error.to_string())
            }
            Heard::Rejection(status, error) => {
                let said = error["message"].as_str().unwrap_or_default();
                return Err(Trouble::of_status(status, &HeaderMap::new(), said));
            }
            Heard::Message(text) => match sonic_rs::from_str(&text) {
                Ok(Envelope { method: Some(_), .. }) => return Ok(Some(text)),
                Ok(Envelope { error: Some(error), .. }) => (awaited.id, error.as_raw_str().into()),
                Ok(Envelope { id: Some(id), .. }) if id.as_raw_str().parse() == Ok(awaited.id) => {
                    self.awaited = None;
                    return Ok(Some(text));
                }
                _ => return Err(Trouble::nonsense(&text)),
            },
        };
        // A server that could not read a request does not know its id.
        self.awaited = None;
        Ok(Some(format!(r#"{{"id":{id},"error":{error}}}"#)))
    }

    async fn next_message(&mut self) -> Result<String, Trouble> {
        loop {
            let heard = tokio::select! {
                heard = self.replies.next() => heard.unwrap_or(Err(Trouble::Ended)),
                Some(Ok(aside)) = self.aside.next() => match aside {
                    Heard::Message(_) => Ok(aside),
                    _ => continue,
                },
            };
            match heard {
                Err(broken @ (Trouble::Ended | Trouble::Unreachable(_))) => {
                    self.resume(broken).await?
                }
                heard => match self.take_in(heard?)? {
                    Some(message) => return Ok(message),
                    None => continue,
                },
            }
        }
    }
}

impl Connection for Link<'_> {
    type Error = Trouble;

    fn prepare(&mut self, id: u64, method: &str, params: &mut Value) {
        let meta = &mut params["_meta"];
        self.environment.with(|call| {
            let (recorder, context) = (&call.recorder, call.recorder.current());
            let propagators = recorder.service().config().propagators;
            propagators.inject(&context, recorder.forwarded.as_ref(), |key, value| {
                meta[key] = value.into()
            });
        });
        let mut headers = HeaderMap::new();
        if self.session.is_modern() {
            meta[format!("{META}protocolVersion")] = MODERN.into();
            meta[format!("{META}clientCapabilities")] = self.capabilities();
            meta[format!("{META}clientInfo")] = client_info();
            meta[format!("{META}logLevel")] = "info".into();
            headers = headers::mirrored(method, params, self.tools);
        }
        // A read-only call gets this far only for a tool that the manifest declares `read_only`.
        let is_write = method == "tools/call" && !self.environment.rights.read_only;
        self.awaited =
            Some(Awaited { id, headers: Some(headers), is_write, place: None, pause: USUAL_PAUSE });
    }

    async fn send(&mut self, message: String) -> Result<(), Trouble> {
        let request = self.awaited.as_mut().and_then(|it| Some((it.headers.take()?, it.is_write)));
        if let Some((headers, is_write)) = request {
            let response = self.http(Method::POST, headers, message, is_write);
            self.replies = incoming(self.environment, response);
            return Ok(());
        }
        let response = self.http(Method::POST, HeaderMap::new(), message, false).await?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(Trouble::of_status(status, response.headers(), "")),
        }
    }

    async fn receive(&mut self) -> Result<String, Trouble> {
        let trouble = match self.next_message().await {
            Ok(message) => return Ok(message),
            Err(trouble) => trouble,
        };
        self.awaited = None;
        Err(match trouble {
            Trouble::Status { status: StatusCode::NOT_FOUND, .. } if self.session.id.is_some() => {
                Trouble::SessionLost
            }
            other => other,
        })
    }
}

/// The call was cancelled, or ran out of time. Hanging up says so only since 2026-07-28.
impl Drop for Link<'_> {
    fn drop(&mut self) {
        let requests = self.closing_requests();
        if !requests.is_empty() {
            workers().spawn(send_briefly(requests));
        }
    }
}

async fn send_briefly(requests: Vec<Sending>) {
    for sending in requests {
        timeout(BRIEFLY, sending).await.ok();
    }
}
