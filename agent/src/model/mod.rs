//! Language models: one request in, one reply or failure out.

mod anthropic;
mod endpoint;
mod failure;
mod mock;
mod openai;
mod settings;

use crate::conversation::{Conversation, Reply, Usage};
use crate::options::Behaviour;

use endpoint::Endpoint;
pub use failure::Failure;
pub use settings::ModelArgs;

pub const MOCK: &str = "mock";

#[derive(Clone)]
pub struct Model {
    pub name: String,
    /// The longest reply; the mock has no limit.
    pub max_tokens: Option<u32>,
    prices: Option<Prices>,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Mock(Behaviour),
    Anthropic(Endpoint),
    OpenAi(Endpoint),
}

/// Dollars per million tokens.
#[derive(Clone, Copy)]
struct Prices {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl Model {
    pub fn mock(behaviour: Behaviour) -> Self {
        let prices = Prices { input: 4.0, output: 20.0, cache_read: 4.0, cache_write: 4.0 };
        Self {
            name: MOCK.into(),
            max_tokens: None,
            prices: Some(prices),
            backend: Backend::Mock(behaviour),
        }
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.backend, Backend::Mock(_))
    }

    pub fn provider(&self) -> &'static str {
        match self.backend {
            Backend::Mock(_) => MOCK,
            Backend::Anthropic(_) => "anthropic",
            Backend::OpenAi(_) => "openai",
        }
    }

    /// One request, with no retry. `attempt` counts the failed ones of this turn.
    pub async fn chat(&self, conversation: &Conversation, attempt: u32) -> Result<Reply, Failure> {
        let mut reply = match &self.backend {
            Backend::Mock(behaviour) => mock::chat(conversation, *behaviour, attempt).await,
            Backend::Anthropic(endpoint) => anthropic::chat(endpoint, self, conversation).await,
            Backend::OpenAi(endpoint) => openai::chat(endpoint, self, conversation).await,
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

    /// In dollars, if prices are set.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let prices = self.prices?;
        let cached = usage.cache_read_tokens + usage.cache_write_tokens;
        let items = [
            (usage.input_tokens.saturating_sub(cached), prices.input),
            (usage.cache_read_tokens, prices.cache_read),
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
            "max_tokens" | "length" => {
                ("max_tokens", "the reply was cut short; raise LLM_MAX_TOKENS")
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
