//! A component as a source, by either ABI: plain exported functions, or the interfaces in `wit/`.

mod content;
mod describe;
mod error;
mod plain;
mod prompt;
mod resource;
mod tool;

use anyhow::{Result, bail, ensure};
use futures::future::BoxFuture;

use self::describe::Exports;
pub use self::plain::Docs;
use self::prompt::{Complete, GetPrompt};
pub use self::resource::Pattern;
use self::resource::ReadResource;
use self::tool::Callable;
use super::{
    Answer, Description, Fault, Invocation, MAX_OFFERS, Offered, OwnTool, Request, Source,
};
use crate::sandbox::bindings::completion::Target;
use crate::sandbox::{Environment, Program, Work};

const CLIENT_INTERFACE: &str = "belljar:tool/client@";

pub struct Guest {
    program: Program,
    description: Description,
    /// In the order of the description's tools.
    callables: Vec<Callable>,
    exports: Exports,
}

impl Guest {
    /// Runs the component's `describe` functions, if it has any, with no grants.
    pub async fn new(program: Program, digest: String, docs: &Docs) -> Result<Self> {
        let (functions, skipped) = plain::discover(program.component(), docs);
        let talks_to_client = program.imports.iter().any(|name| name.starts_with(CLIENT_INTERFACE));
        let mut guest = Self {
            description: Description { digest, skipped, talks_to_client, ..Description::default() },
            callables: Vec::new(),
            exports: Exports::find(&program)?,
            program,
        };
        functions.into_iter().for_each(|function| guest.add_tool(Callable::plain(function)));
        guest.add_described().await?;
        let description = &guest.description;
        if description.offers() == 0 {
            let reasons =
                description.skipped.iter().map(|it| format!("; {}: {}", it.name, it.reason));
            bail!(
                "it exports no function that can be a tool{}; export one from its WIT world",
                reasons.take(5).collect::<String>()
            );
        }
        ensure!(
            description.offers() <= MAX_OFFERS,
            "it offers over the limit of {MAX_OFFERS} tools"
        );
        Ok(guest)
    }

    fn add_tool(&mut self, (tool, callable): (OwnTool, Callable)) {
        self.description.tools.push(tool);
        self.callables.push(callable);
    }

    fn invocation<W>(&self, weight: usize, work: W) -> Box<dyn Invocation>
    where
        W: Work<Output = Result<Answer, Fault>>,
    {
        Box::new(InInstance { program: self.program.clone(), weight, work })
    }
}

impl Source for Guest {
    fn describe(&self) -> &Description {
        &self.description
    }

    fn prepare(&self, offered: Offered, request: Request) -> Result<Box<dyn Invocation>, String> {
        let Description { prompts, templates, .. } = &self.description;
        Ok(match (offered, request) {
            (Offered::Tool(index), Request::CallTool { arguments, .. }) => {
                let work = self.callables[index].prepare(self, arguments)?;
                self.invocation(work.weight(), work)
            }
            (Offered::Prompt(index), Request::GetPrompt { arguments, .. }) => {
                self.invocation(0, GetPrompt::new(self, &prompts[index], arguments)?)
            }
            (Offered::Resource, Request::ReadResource { uri }) => {
                self.invocation(0, ReadResource::new(self, uri, None))
            }
            (Offered::Template(index), Request::ReadResource { uri }) => {
                self.invocation(0, ReadResource::new(self, uri, Some(&templates[index].1)))
            }
            (Offered::Prompt(index), Request::Complete(completion)) => {
                let target = Target::Prompt(prompts[index].name.clone());
                self.invocation(0, Complete::new(self, target, *completion))
            }
            (Offered::Template(index), Request::Complete(completion)) => {
                let target = Target::Template(templates[index].0.uri_template.clone());
                self.invocation(0, Complete::new(self, target, *completion))
            }
            (_, request) => return Err(format!("{} cannot be asked of it", request.method())),
        })
    }

    fn is_slow_to_prepare(&self, offered: Offered) -> bool {
        matches!(offered, Offered::Tool(index) if self.callables[index].has_patterns())
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }
}

struct InInstance<W> {
    program: Program,
    weight: usize,
    work: W,
}

impl<W: Work<Output = Result<Answer, Fault>>> Invocation for InInstance<W> {
    fn weight(&self) -> usize {
        self.weight
    }

    fn invoke(self: Box<Self>, environment: &Environment) -> BoxFuture<'_, Result<Answer, Fault>> {
        Box::pin(
            async move { environment.run(&self.program, self.work).await.map_err(Fault::Stopped)? },
        )
    }
}
