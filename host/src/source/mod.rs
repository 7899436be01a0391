//! Where tools come from. Each kind of source describes what it offers, and invokes it.
//!
//! A source knows nothing of callers, names, limits or spans. Whatever it does to the world, it does
//! through the call's [`Environment`], which applies the manifest.

mod answer;
mod guest;
mod handler;
mod loader;
pub mod npm;
pub mod openapi;
mod protocol;
pub mod remote;
mod request;
mod weight;

use std::sync::Arc;

use futures::future::BoxFuture;
use rmcp::model::{Prompt, Resource, ResourceTemplate, Tool};
use serde::Serialize;

pub use self::answer::{Answer, Fault, Questions, object_size};
pub use self::guest::Pattern;
pub use self::loader::{Kind, Loader, Spec, is_passing, sha256};
pub use self::request::{Completion, Offered, Request};
pub use self::weight::{count_values, parsed_weight};
use crate::sandbox::{Environment, Grants, Program};

/// Of tools, prompts and resources together.
pub const MAX_OFFERS: usize = 10_000;

pub trait Source: Send + Sync {
    fn describe(&self) -> &Description;

    /// Checks a request for something in the description. The error names the argument at fault.
    fn prepare(&self, offered: Offered, request: Request) -> Result<Box<dyn Invocation>, String>;

    /// Whether `prepare` may take long even for a small input, and so needs another thread.
    fn is_slow_to_prepare(&self, _offered: Offered) -> bool {
        false
    }

    /// The code that runs in the sandbox, if there is any.
    fn program(&self) -> Option<&Program> {
        None
    }

    /// False if it took in other grants as it loaded, and so may still hold one that is revoked.
    fn suits(&self, _grants: &Grants) -> bool {
        true
    }

    /// What is to serve in its place, if what it can offer has changed since it was loaded. The
    /// folder's thread asks at each look.
    fn successor(&self) -> Option<Arc<dyn Source>> {
        None
    }

    /// Ends what it holds open elsewhere. The host is stopping, and may not wait for it.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// A request that has been checked.
pub trait Invocation: Send {
    /// The host's memory that it holds while it runs, beside any instance.
    fn weight(&self) -> usize;

    /// The future is dropped if the call times out or is cancelled.
    fn invoke(self: Box<Self>, environment: &Environment) -> BoxFuture<'_, Result<Answer, Fault>>;
}

/// What a source offers, under its own names.
#[derive(Default)]
pub struct Description {
    /// SHA-256 of the file that it came from, in hex.
    pub digest: String,
    /// What an MCP server would tell a model about itself.
    pub instructions: Option<String>,
    pub tools: Vec<OwnTool>,
    pub prompts: Vec<Prompt>,
    pub resources: Vec<Resource>,
    pub templates: Vec<(ResourceTemplate, Arc<Pattern>)>,
    pub skipped: Vec<Skipped>,
    /// For the operator.
    pub warnings: Vec<String>,
    /// Whether it can send progress or logs to the client.
    pub talks_to_client: bool,
    /// Whether it assumes that it lives on, and so gets an instance for each caller by default.
    pub keeps_state: bool,
    /// Whether its tools keep their own spelling, since their descriptions name each other.
    pub keeps_spelling: bool,
    /// Whether its code runs outside the sandbox, where its effects cannot be seen or stopped.
    pub runs_elsewhere: bool,
}

pub struct OwnTool {
    pub listing: Tool,
    /// Tells apart two tools of the same name.
    pub interface: Option<String>,
}

/// Something of the source's that cannot be offered.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

impl Description {
    pub fn offers(&self) -> usize {
        self.tools.len() + self.prompts.len() + self.resources.len() + self.templates.len()
    }
}
