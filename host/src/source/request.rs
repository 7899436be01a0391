//! The four things that can be asked of a source.

use rmcp::model::Reference;
use serde_json::{Map, Value};

use super::{object_size, weight};
use crate::recorder::TOOLS_CALL;

/// Names are those that the client used. A source goes by [`Offered`].
#[derive(Clone)]
pub enum Request {
    CallTool { name: String, arguments: Map<String, Value> },
    GetPrompt { name: String, arguments: Map<String, Value> },
    ReadResource { uri: String },
    Complete(Box<Completion>),
}

#[derive(Clone)]
pub struct Completion {
    pub of: Reference,
    pub argument: String,
    pub typed: String,
    /// The other arguments so far.
    pub filled: Vec<(String, String)>,
}

/// A place in a source's description.
#[derive(Clone, Copy)]
pub enum Offered {
    Tool(usize),
    Prompt(usize),
    Resource,
    Template(usize),
}

impl Request {
    pub fn method(&self) -> &'static str {
        match self {
            Self::CallTool { .. } => TOOLS_CALL,
            Self::GetPrompt { .. } => "prompts/get",
            Self::ReadResource { .. } => "resources/read",
            Self::Complete(_) => "completion/complete",
        }
    }

    pub fn arguments(&self) -> Option<&Map<String, Value>> {
        match self {
            Self::CallTool { arguments, .. } | Self::GetPrompt { arguments, .. } => Some(arguments),
            Self::ReadResource { .. } | Self::Complete(_) => None,
        }
    }

    /// The bytes of its input, as it was sent.
    pub fn size(&self) -> usize {
        match self {
            Self::CallTool { arguments, .. } | Self::GetPrompt { arguments, .. } => {
                object_size(arguments)
            }
            Self::ReadResource { uri } => uri.len(),
            Self::Complete(it) => {
                it.typed.len() + it.filled.iter().map(|(_, value)| value.len()).sum::<usize>()
            }
        }
    }

    /// The memory that its input takes, as it is now.
    pub fn weight(&self) -> usize {
        self.arguments().map_or_else(|| self.size(), weight::of_object)
    }
}
