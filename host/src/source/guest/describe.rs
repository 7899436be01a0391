//! Asking a Belljar component what it offers.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use belljar_schema::SchemaBudget;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::block_in_place;
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use super::{Callable, Guest, Pattern, content, prompt, resource};
use crate::config::Timeout;
use crate::sandbox::bindings::{completion, prompts, resources, tools};
use crate::sandbox::{
    Environment, Grants, LimitSettings, Limits, Program, Sandbox, State, Stop, Work,
};
use crate::source::{MAX_OFFERS, Skipped};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Where the component's interfaces from `wit/` are, for those that it has.
#[derive(Clone)]
pub(super) struct Exports {
    pub tools: Option<tools::GuestIndices>,
    pub prompts: Option<prompts::GuestIndices>,
    pub resources: Option<resources::GuestIndices>,
    pub completion: Option<completion::GuestIndices>,
}

impl Exports {
    pub fn find(program: &Program) -> Result<Self> {
        Ok(Self {
            tools: interface(program, "tools", tools::GuestIndices::new)?,
            prompts: interface(program, "prompts", prompts::GuestIndices::new)?,
            resources: interface(program, "resources", resources::GuestIndices::new)?,
            completion: interface(program, "completion", completion::GuestIndices::new)?,
        })
    }
}

fn interface<T>(
    program: &Program,
    name: &str,
    find: fn(&InstancePre<State>) -> wasmtime::Result<T>,
) -> Result<Option<T>> {
    let (kind, prefix) = (program.component().component_type(), format!("belljar:tool/{name}@"));
    let mut exports = kind.exports(program.pre.engine());
    let Some((export, _)) = exports.find(|(export, _)| export.starts_with(&prefix)) else {
        return Ok(None);
    };
    let found = find(&program.pre).map(Some);
    found.map_err(|error| anyhow!("its {export} does not fit this Belljar ({error}); rebuild it"))
}

#[derive(Default)]
pub(super) struct Listings {
    tools: Vec<tools::ToolInfo>,
    prompts: Vec<prompts::PromptInfo>,
    resources: Option<resources::Listing>,
}

impl Work for Exports {
    type Output = Listings;

    async fn run(self, store: &mut Store<State>, instance: Instance) -> wasmtime::Result<Listings> {
        let mut listings = Listings::default();
        if let Some(tools) = self.tools {
            listings.tools = tools.load(&mut *store, &instance)?.call_describe(&mut *store).await?;
        }
        if let Some(prompts) = self.prompts {
            let prompts = prompts.load(&mut *store, &instance)?;
            listings.prompts = prompts.call_describe(&mut *store).await?;
        }
        if let Some(resources) = self.resources {
            let resources = resources.load(&mut *store, &instance)?;
            listings.resources = Some(resources.call_describe(&mut *store).await?);
        }
        Ok(listings)
    }
}

impl Guest {
    pub(super) async fn add_described(&mut self) -> Result<()> {
        let Exports { tools, prompts, resources, .. } = &self.exports;
        if tools.is_none() && prompts.is_none() && resources.is_none() {
            return Ok(());
        }
        let listings = self.run_describe().await?;
        // Compiling schemas takes a while, and other tools' calls share this thread.
        match Handle::current().runtime_flavor() {
            RuntimeFlavor::MultiThread => block_in_place(|| self.adopt(listings)),
            _ => self.adopt(listings),
        }
        Ok(())
    }

    fn adopt(&mut self, listings: Listings) {
        let mut budget = SchemaBudget::default();
        for info in listings.tools.into_iter().take(MAX_OFFERS + 1) {
            let name = content::label(&info.name);
            match Callable::described(info, &mut budget) {
                Ok(tool) => self.add_tool(tool),
                Err(reason) => self.description.skipped.push(Skipped { name, reason }),
            }
        }
        self.description.prompts = listings.prompts.into_iter().map(prompt::listing).collect();
        let Some(listing) = listings.resources else { return };
        self.description.resources = listing.resources.into_iter().map(content::resource).collect();
        for info in listing.templates.into_iter().take(MAX_OFFERS + 1) {
            match Pattern::new(&info.uri, &mut budget) {
                Ok(pattern) => {
                    self.description.templates.push((resource::template(info), Arc::new(pattern)))
                }
                Err(reason) => self
                    .description
                    .skipped
                    .push(Skipped { name: content::label(&info.uri), reason }),
            }
        }
    }

    async fn run_describe(&self) -> Result<Listings> {
        let usual = LimitSettings::default().over(&LimitSettings::default());
        let limits = Limits { timeout: Timeout(TIMEOUT), ..usual };
        let environment =
            Environment::for_start_up(Sandbox::for_start_up(Grants::default(), limits));
        let cause = match environment.run_to_timeout(&self.program, self.exports.clone()).await {
            Ok(listings) => return Ok(listings),
            Err(Stop::NoSlot) => {
                bail!(std::io::Error::other("every instance slot of the host is taken"))
            }
            Err(_) if environment.usage.lock().shortage.is_some() => {
                format!("it needs over {} of memory", limits.memory)
            }
            Err(Stop::Timeout) => format!("it ran past the timeout of {TIMEOUT:?}"),
            Err(Stop::Trap(cause)) => cause,
            Err(Stop::TooMuchData) => "its answer is too large".into(),
            Err(other) => format!("{other:?}"),
        };
        bail!("its `describe` function failed: {cause}; it must work with no grants")
    }
}
