//! Speaking to a remote server outside any call: to ask what it offers, and to end its sessions.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use belljar_telemetry::otlp::SpanKind;
use belljar_telemetry::{Config, Options, Service, Telemetry};
use futures::future::join_all;
use http::Uri;
use wasmtime_wasi_http::Error;

use crate::caller::Caller;
use crate::config::Timeout;
use crate::recorder::{Capture, Privacy, Recorder};
use crate::sandbox::{Call, ClientState, Environment, Grants, Limits, Rights, Sandbox};
use crate::source::protocol::Listing;
use crate::source::protocol::http::{Address, Client, Link, Route, Trouble};

pub struct Surveyor {
    url: Uri,
    pub(super) client: Client,
    sandbox: Arc<Sandbox>,
    /// It exports nothing: a look at the lists is no call.
    service: Service,
}

impl Surveyor {
    pub fn new(url: Uri, grants: Grants, limits: Limits) -> Result<Self> {
        let silent = Telemetry::start(Config::load("belljar", |_| None)?, Options::default())?;
        let sandbox = Sandbox::for_start_up(grants, limits).into();
        Ok(Self { url, client: Client::default(), sandbox, service: silent.service().clone() })
    }

    pub async fn survey(&self, time: Duration) -> Result<Listing> {
        let rights = Rights { caller: Caller::operator(), read_only: true, owner: None };
        let environment = self.environment(rights);
        let mut link = Link::new(&environment, self.address(), &[]);
        let Ok(surveyed) = tokio::time::timeout(time, self.client.survey(&mut link)).await else {
            bail!("it did not list its tools within {}", Timeout(time));
        };
        surveyed.map_err(|trouble| {
            let denial = environment.with(|call| call.incidents.denials.pop()).flatten();
            let cause = denial
                .map_or_else(|| trouble.to_string(), |it| format!("Belljar denied {}", it.what));
            anyhow!("{cause}{}", remedy(&trouble))
        })
    }

    pub(super) async fn end_sessions(&self) {
        let ending = self.client.take_sessions().into_iter().map(|kept| async move {
            let environment = self.environment(kept.rights.clone());
            kept.end(&environment, self.address()).await;
        });
        join_all(ending).await;
    }

    pub(super) fn address(&self) -> Address {
        Address { route: Route::Network, url: self.url.clone() }
    }

    fn environment(&self, rights: Rights) -> Environment {
        let span = self.service.start("survey", SpanKind::Internal, None);
        let privacy = Privacy { capture: Capture::Nothing, redactor: Arc::default() };
        let recorder = Recorder::new(self.service.clone(), &span, privacy);
        let call = Call::new(recorder, ClientState::default());
        Environment::new(self.sandbox.clone(), rights, Some(call), None)
    }
}

fn remedy(trouble: &Trouble) -> &'static str {
    match trouble {
        Trouble::Unreachable(Error::DestinationIpProhibited) => {
            "; pass --private to `belljar add`, or put `private = true` in its [[http]] rule"
        }
        _ if trouble.is_wrong_address() => {
            "; give its Streamable HTTP address, which often ends in /mcp (the older HTTP+SSE \
             transport is not supported)"
        }
        _ => "",
    }
}
