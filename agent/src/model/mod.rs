//! Language models: one request in, one reply or failure out.

mod anthropic;
mod api;
mod chat_completions;
mod deltas;
mod endpoint;
mod failure;
mod mock;
mod refusal;
mod responses;
mod settings;

use std::sync::Arc;

use crate::conversation::{Conversation, Reply, Usage};
use crate::options::Behaviour;

pub use api::Listener;
use endpoint::Endpoint;
pub use failure::Failure;
pub use settings::ModelArgs;

pub const MOCK: &str = "mock";

#[derive(Clone)]
pub struct Model {
    pub name: String,
    prices: Option<Prices>,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Mock(Behaviour),
    Live(Arc<Endpoint>),
}

/// Dollars per million tokens.
#[derive(Clone, Copy)]
struct Prices {
    input: f64,
    output: f64,
    /// `None` if it is not known, and the input price stands in for it.
    cache_read: Option<f64>,
    cache_write: f64,
}

impl Model {
    pub fn mock(behaviour: Behaviour) -> Self {
        let prices = Prices { input: 4.0, output: 20.0, cache_read: None, cache_write: 4.0 };
        Self { name: MOCK.into(), prices: Some(prices), backend: Backend::Mock(behaviour) }
    }

    fn endpoint(&self) -> Option<&Endpoint> {
        match &self.backend {
            Backend::Mock(_) => None,
            Backend::Live(endpoint) => Some(endpoint),
        }
    }

    pub fn is_live(&self) -> bool {
        self.endpoint().is_some()
    }

    pub fn provider(&self) -> &'static str {
        self.endpoint().map_or(MOCK, |it| it.api.provider)
    }

    /// The longest reply; the mock has no limit.
    pub fn max_tokens(&self) -> Option<u32> {
        self.endpoint().map(|it| it.settings.max_tokens)
    }

    pub fn streams(&self) -> bool {
        self.endpoint().is_some_and(|it| it.settings.stream)
    }

    /// How many tools a request may offer, if there is a limit.
    pub fn max_tools(&self) -> Option<usize> {
        self.endpoint()?.api.max_tools
    }

    /// The same for any two models that can be sent each other's turns.
    pub fn identity(&self) -> String {
        format!("{}{}", self.name, self.endpoint().map_or("", |it| it.api.route))
    }

    /// One request, with no retry. `attempt` counts the failed ones of this turn.
    pub async fn chat(
        &self,
        conversation: &Conversation,
        attempt: u32,
        listener: Listener<'_>,
    ) -> Result<Reply, Failure> {
        let mut reply = match &self.backend {
            Backend::Mock(behaviour) => mock::chat(conversation, *behaviour, attempt).await,
            Backend::Live(endpoint) => endpoint.chat(conversation, listener).await,
        }?;
        // Some local servers leave out usage and ids, which the budget and the next request need.
        if reply.usage.total() == 0 {
            reply.usage.input_tokens = conversation.estimated_tokens();
            reply.usage.output_tokens = reply.turn.estimated_tokens();
        }
        for (index, call) in reply.turn.calls.iter_mut().enumerate() {
            if call.id.is_empty() {
                call.id = format!("call_{}_{index}", conversation.messages.len().div_ceil(2));
            }
        }
        Ok(reply)
    }

    /// Whether cached input is charged as if it were not.
    pub fn overstates(&self, usage: Usage) -> bool {
        usage.cache_read_tokens > 0 && self.prices.is_some_and(|it| it.cache_read.is_none())
    }

    /// In dollars, if prices are set.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let prices = self.prices?;
        let cached = usage.cache_read_tokens + usage.cache_write_tokens;
        let items = [
            (usage.input_tokens.saturating_sub(cached), prices.input),
            (usage.cache_read_tokens, prices.cache_read.unwrap_or(prices.input)),
            (usage.cache_write_tokens, prices.cache_write),
            (usage.output_tokens, prices.output),
        ];
        Some(items.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6)
    }
}

impl Reply {
    /// Why neither the text nor the calls of this reply can be relied on, if so.
    pub fn defect(&self) -> Option<Failure> {
        let empty = self.turn.calls.is_empty() && self.turn.text.trim().is_empty();
        let (error_type, message) = match self.finish_reason.as_str() {
            "max_tokens" | "max_output_tokens" | "length" => {
                ("max_tokens", "the reply was cut short; raise LLM_MAX_TOKENS, or lower LLM_EFFORT")
            }
            "refusal" | "content_filter" => ("refusal", "the model refused; reword the question"),
            "model_context_window_exceeded" => (
                "context_window_exceeded",
                "the conversation outgrew the model's context; lower --max-result-chars",
            ),
            "schema_enforcement_failed" => (
                "schema_enforcement_failed",
                "the model could not keep to a tool's schema; ask again",
            ),
            "incomplete" | "insufficient_system_resource" => {
                ("incomplete", "the provider cut the reply short; ask again")
            }
            _ if empty && !self.is_paused() => ("empty_reply", "the model said nothing; ask again"),
            _ => return None,
        };
        Some(Failure::new(error_type, message))
    }

    /// Whether the model wants its turn sent back, to go on with it.
    pub fn is_paused(&self) -> bool {
        self.finish_reason == "pause_turn"
    }
}
