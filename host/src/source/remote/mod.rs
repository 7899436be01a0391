//! An MCP server that runs elsewhere. Clients see only its pinned definitions, and a call is sent
//! only while the server still gives the same one.

mod address;
mod pinned;
mod survey;

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

pub use self::address::RemoteAddress;
use self::pinned::{Difference, difference, differences, name_of};
pub use self::pinned::{PINNED_SUFFIX, Pinned};
pub use self::survey::Surveyor;
pub use super::protocol::Listing;
use super::protocol::http::Link;
use super::protocol::{RawResult, Server, Transport};
use super::{Fault, Skipped, Source, Spec};
use crate::sandbox::{Environment, on_own_thread, workers};

/// The folder's first list waits for this, so a server that hangs must not have long.
const FIRST_LOOK: Duration = Duration::from_secs(2);
const LATER_LOOK: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_secs(60);
/// However many calls find a difference.
const LEAST_BETWEEN_LOOKS: Duration = Duration::from_secs(1);

struct Remote {
    surveyor: Surveyor,
    pinned: Pinned,
    /// The command that shows what changed.
    review: String,
    /// Asks for a look before the next one is due.
    doubt: Arc<Notify>,
    /// What a look found, until the catalog takes it.
    news: Mutex<Option<Finding>>,
}

/// How the server differs from its pinned list.
#[derive(Clone, Default)]
struct Finding {
    tools: Vec<(String, Difference)>,
    prompts: Vec<(String, Difference)>,
    /// Why the last look failed. The differences are then those of the look before.
    failure: Option<String>,
}

pub(super) async fn load(address: &RemoteAddress, spec: &Spec) -> Result<Arc<dyn Source>> {
    let (file, written) = (address.pinned.named.clone(), address.written.to_string());
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let words = [
        "belljar",
        "add",
        &format!("mcp:{written}"),
        "--name",
        name.trim_end_matches(PINNED_SUFFIX),
    ];
    let review = shlex::try_join(words)?;
    let pinned = on_own_thread(move || Pinned::read(&file)).await;
    let pinned =
        pinned.with_context(|| format!("its definitions must be pinned with `{review}`"))?;
    super::loader::check_pin(spec.pin.as_deref(), &pinned.digest)?;
    let surveyor = Surveyor::new(address.url.clone(), spec.grants.clone(), spec.limits)?;
    let (doubt, news) = (Arc::<Notify>::default(), Mutex::default());
    let remote = Arc::new(Remote { surveyor, pinned, review, doubt: doubt.clone(), news });
    let finding = remote.look(FIRST_LOOK, &Finding::default()).await;
    if finding.failure.is_some() {
        doubt.notify_one();
    }
    workers().spawn(keep_looking(Arc::downgrade(&remote), doubt, finding.clone()));
    on_own_thread(move || Ok(remote.source(&finding))).await
}

async fn keep_looking(remote: Weak<Remote>, doubt: Arc<Notify>, mut last: Finding) {
    loop {
        tokio::time::sleep(LEAST_BETWEEN_LOOKS).await;
        tokio::time::timeout(LOOK_EVERY, doubt.notified()).await.ok();
        let Some(remote) = remote.upgrade() else { return };
        let now = remote.look(LATER_LOOK, &last).await;
        let gist = |it: &Finding| (it.tools.clone(), it.prompts.clone(), it.failure.is_some());
        if gist(&now) != gist(&last) {
            *remote.news.lock() = Some(now.clone());
        }
        last = now;
    }
}

impl Remote {
    async fn look(&self, time: Duration, before: &Finding) -> Finding {
        let pinned = &self.pinned.listing;
        match self.surveyor.survey(time).await {
            Ok(live) => Finding {
                tools: differences(&pinned.tools, &live.tools),
                prompts: differences(&pinned.prompts, &live.prompts),
                failure: None,
            },
            Err(error) => Finding { failure: Some(error.to_string()), ..before.clone() },
        }
    }

    /// The pinned list, without what is withheld. It blocks.
    fn source(self: &Arc<Self>, finding: &Finding) -> Arc<dyn Source> {
        let (mut listing, mut withheld) = (self.pinned.listing.clone(), Vec::new());
        for (definitions, differing) in
            [(&mut listing.tools, &finding.tools), (&mut listing.prompts, &finding.prompts)]
        {
            let names: HashSet<_> = differing.iter().map(|(name, _)| name.as_str()).collect();
            definitions.retain(|definition| !names.contains(name_of(definition)));
            withheld.extend(differing.iter().map(|(name, difference)| Skipped {
                name: name.clone(),
                reason: format!(
                    "it is withheld, since {}; review that with `{}`",
                    explain(*difference),
                    self.review
                ),
            }));
        }
        let mut server = Server::new(self.pinned.digest.clone(), listing, self.clone());
        let description = &mut server.description;
        description.runs_elsewhere = true;
        description.skipped.extend(withheld);
        description.warnings.extend(finding.failure.iter().map(|why| {
            format!("the server could not be checked, so its pinned list is offered: {why}")
        }));
        Arc::new(server)
    }

    fn check(&self, name: &Value, pinned: &[Value], live: &[Value]) -> Result<(), Fault> {
        let is_own = |definition: &&Value| name == name_of(definition);
        let [pinned, live] = [pinned, live].map(|it| Vec::from_iter(it.iter().filter(is_own)));
        let Some(difference) = difference(&pinned, &live) else { return Ok(()) };
        self.doubt.notify_one();
        let why = explain(difference);
        let message = format!(
            "This is withheld, since {why}. Nothing was called. Only the operator can allow it again."
        );
        Err(Fault::Failed { kind: Some("definition_changed".into()), message })
    }
}

fn explain(difference: Difference) -> &'static str {
    match difference {
        Difference::Changed => "the server has changed its definition",
        Difference::Gone => "the server no longer lists it",
        Difference::New => "it is new on the server",
    }
}

impl Transport for Arc<Remote> {
    fn exchange<'a>(
        &'a self,
        environment: &'a Environment,
        method: &'static str,
        params: Value,
    ) -> BoxFuture<'a, Result<RawResult, Fault>> {
        Box::pin(async move {
            let (client, pinned) = (&self.surveyor.client, &self.pinned.listing);
            let mut link = Link::new(environment, self.surveyor.address(), &pinned.tools);
            let list = match method {
                "tools/call" => Some("tools"),
                "prompts/get" => Some("prompts"),
                _ => None,
            };
            let live = client.connect(&mut link, environment.rights.owner.as_ref(), list).await?;
            let Listing { tools, prompts, .. } = live;
            match list {
                Some("tools") => self.check(&params["name"], &pinned.tools, &tools)?,
                Some(_) => self.check(&params["name"], &pinned.prompts, &prompts)?,
                None => {}
            }
            drop((tools, prompts));
            Ok(link.call(method, params).await?)
        })
    }

    fn successor(&self) -> Option<Arc<dyn Source>> {
        let finding = self.news.lock().take()?;
        Some(self.source(&finding))
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.surveyor.end_sessions())
    }
}
