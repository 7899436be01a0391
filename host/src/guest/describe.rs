//! Asking a Belljar component what it offers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use belljar_schema::SchemaBudget;
use super::{Callable, Guest, Pattern, Skipped, content, prompt, resource};
use crate::sandbox::bindings::{completion, prompts, resources, tools};
use crate::sandbox::{
    Account, Budget, Grants, Jar, LimitSettings, Program, Run, State, Stop, Work,
};

const TIMEOUT: Duration = Duration::from_secs(10);
/// What a byte of a URI template compiles to, roughly.
const BYTES_PER_TEMPLATE_BYTE: usize = 256;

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
pub(super) struct Description {
    tools: Vec<tools::ToolInfo>,
    prompts: Vec<prompts::PromptInfo>,
    resources: Option<resources::Listing>,
}

impl Work for Exports {
    type Output = Description;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Description> {
        let mut description = Description::default();
        if let Some(tools) = self.tools {
            description.tools =
                tools.load(&mut *store, &instance)?.call_describe(&mut *store).await?;
        }
        if let Some(prompts) = self.prompts {
            let prompts = prompts.load(&mut *store, &instance)?;
            description.prompts = prompts.call_describe(&mut *store).await?;
        }
        if let Some(resources) = self.resources {
            let resources = resources.load(&mut *store, &instance)?;
            description.resources = Some(resources.call_describe(&mut *store).await?);
        }
        Ok(description)
    }
}

impl Guest {
    pub(super) async fn describe(&mut self) -> Result<()> {
        let Exports { tools, prompts, resources, .. } = &self.exports;
        if tools.is_none() && prompts.is_none() && resources.is_none() {
            return Ok(());
        }
        let description = self.run_describe().await?;
        // Compiling schemas takes a while, and other tools' calls share this thread.
        match Handle::current().runtime_flavor() {
            RuntimeFlavor::MultiThread => block_in_place(|| self.adopt(description)),
            _ => self.adopt(description),
        }
        Ok(())
    }

    fn adopt(&mut self, description: Description) {
        let mut budget = SchemaBudget::default();
        for info in description.tools.into_iter().take(super::MAX_OFFERS + 1) {
            let name = content::label(&info.name);
            match Callable::described(info, &mut budget) {
                Ok(tool) => self.tools.push(Arc::new(tool)),
                Err(reason) => self.skipped.push(Skipped { name, reason }),
            }
        }
        self.prompts = description.prompts.into_iter().map(prompt::listing).collect();
        let Some(listing) = description.resources else { return };
        self.resources = listing.resources.into_iter().map(content::resource).collect();
        for info in listing.templates.into_iter().take(super::MAX_OFFERS + 1) {
            let afforded = budget.spend_pattern(info.uri.len() * BYTES_PER_TEMPLATE_BYTE);
            match afforded.and_then(|()| Pattern::new(&info.uri)) {
                Ok(pattern) => self.templates.push((resource::template(info), Arc::new(pattern))),
                Err(reason) => {
                    self.skipped.push(Skipped { name: content::label(&info.uri), reason })
                }
            }
        }
    }

    async fn run_describe(&self) -> Result<Description> {
        let limits = LimitSettings::default().over(&LimitSettings::default());
        // Its own budget, so that a busy host does not fail a load.
        let account = Account::new(&Budget::new(u64::MAX));
        let jar = Arc::new(Jar::new(&self.program, Grants::default(), limits, account));
        let deadline = Instant::now() + TIMEOUT;
        let run = Run { call: None, deadline, cancel: CancellationToken::new(), weight: 0 };
        let ran = jar.run(self.exports.clone(), run).await;
        let cause = match ran.result {
            Ok(description) => return Ok(description),
            Err(_) if ran.usage.shortage.is_some() => {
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
