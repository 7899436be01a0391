//! Choosing a model, and checking its settings before anything is spent.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use belljar_telemetry::redact::Redactor;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum, value_parser};
use http::{HeaderMap, HeaderValue};
use url::Url;

use super::api::{Api, Settings};
use super::{Backend, Endpoint, Model, Prices, anthropic, chat_completions, responses};
use crate::options::Behaviour;
use crate::secrets::{self, ANTHROPIC_KEY, OPENAI_KEY};

const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// What Anthropic charges to read and to write its cache, as shares of the input price.
const ANTHROPIC_CACHE: (f64, f64) = (0.1, 1.25);

#[derive(Clone, Copy, ValueEnum)]
enum OpenAiApi {
    Responses,
    ChatCompletions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Free and deterministic
    Mock,
    /// Needs ANTHROPIC_API_KEY
    Anthropic,
    /// Needs OPENAI_API_KEY, or the base URL of a local server
    Openai,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// Who answers
    #[arg(long, env = "LLM_MODE", value_enum, default_value = "mock", value_name = "LLM_MODE")]
    mode: Mode,
    /// A live model's name [default for anthropic: claude-sonnet-5-6]
    #[arg(long, env = "LLM_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// Where the API is, such as http://127.0.0.1:8080/v1
    #[arg(long, env = "LLM_BASE_URL", hide_env_values = true, value_name = "URL")]
    base_url: Option<String>,
    /// Which of OpenAI's APIs [default: responses; with a base URL, chat-completions]
    #[arg(long, env = "LLM_API", value_enum)]
    api: Option<OpenAiApi>,
    /// How hard the model thinks [default: the model's own]
    #[arg(long, env = "LLM_EFFORT", value_parser = EFFORTS)]
    effort: Option<String>,
    /// Ask for each reply in pieces, as it is written
    #[arg(long, env = "LLM_STREAM", value_name = "on|off", default_value = "on")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    stream: bool,
    /// The longest reply, in tokens, thinking included
    #[arg(long, env = "LLM_MAX_TOKENS", default_value_t = 16_384, value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    max_tokens: u32,
    /// How long the model may go without writing
    #[arg(long, env = "LLM_TIMEOUT", default_value = "2m", value_name = "DURATION")]
    #[arg(value_parser = humantime::parse_duration)]
    model_timeout: Duration,
    /// How often to try a failed request again
    #[arg(long, env = "LLM_RETRIES", default_value_t = 3, value_name = "N")]
    pub retries: u32,
    /// If the live model fails, finish the run with the mock, and say so
    #[arg(long, env = "LLM_FALLBACK_TO_MOCK", value_parser = BoolishValueParser::new())]
    pub fallback_to_mock: bool,
    /// Dollars per million input tokens
    #[arg(long, env = "LLM_PRICE_INPUT", value_parser = price, value_name = "USD")]
    price_input: Option<f64>,
    /// Dollars per million output tokens
    #[arg(long, env = "LLM_PRICE_OUTPUT", value_parser = price, value_name = "USD")]
    price_output: Option<f64>,
    /// Dollars per million tokens read from the cache [default: as input; for anthropic, 10%]
    #[arg(long, env = "LLM_PRICE_CACHE_READ", value_parser = price, value_name = "USD")]
    price_cache_read: Option<f64>,
    /// Dollars per million tokens written to the cache [default: as input; for anthropic, 125%]
    #[arg(long, env = "LLM_PRICE_CACHE_WRITE", value_parser = price, value_name = "USD")]
    price_cache_write: Option<f64>,
}

fn price(text: &str) -> Result<f64, &'static str> {
    let price = text.parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0);
    price.ok_or("expected dollars, such as 3 or 0.25")
}

impl ModelArgs {
    pub fn model(&self, redactor: &Redactor) -> Result<Model> {
        let name = self.model.as_deref().filter(|name| !name.is_empty());
        let mut headers = HeaderMap::new();
        let (name, api, origin, key_variable) = match self.mode {
            Mode::Mock => return Ok(Model::mock(Behaviour::Normal)),
            Mode::Anthropic => {
                let key =
                    secrets::header(ANTHROPIC_KEY, "")?.with_context(|| missing(ANTHROPIC_KEY))?;
                headers.insert("x-api-key", key);
                headers
                    .insert("anthropic-version", HeaderValue::from_static(anthropic::API_VERSION));
                let name = name.unwrap_or("claude-sonnet-5-6");
                (name, &anthropic::API, "https://api.anthropic.com", ANTHROPIC_KEY)
            }
            Mode::Openai => {
                if let Some(key) = secrets::header(OPENAI_KEY, "Bearer ")? {
                    headers.insert(http::header::AUTHORIZATION, key);
                } else {
                    let hint = "a local server needs only LLM_BASE_URL";
                    ensure!(self.base_url.is_some(), "{}; {hint}", missing(OPENAI_KEY));
                }
                let name =
                    name.context("LLM_MODE is openai, so set LLM_MODEL to a model's name")?;
                (name, self.openai_api(), "https://api.openai.com", OPENAI_KEY)
            }
        };
        // A redirect would take `x-api-key` along to another host.
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let endpoint = Endpoint {
            api,
            settings: Settings {
                model: name.into(),
                max_tokens: self.max_tokens,
                effort: self.effort.clone(),
                stream: self.stream,
                refuses_max_tokens: AtomicBool::new(self.base_url.is_none()),
            },
            url: self.url(origin, api.route)?,
            client: client.default_headers(headers).build()?,
            timeout: self.model_timeout,
            key_variable,
            redactor: redactor.clone(),
        };
        let backend = Backend::Live(Arc::new(endpoint));
        Ok(Model { name: name.into(), prices: self.prices()?, backend })
    }

    /// OpenAI's own models need Responses for tools with reasoning, but few other servers have it.
    fn openai_api(&self) -> &'static Api {
        match (self.api, &self.base_url) {
            (Some(OpenAiApi::Responses), _) | (None, None) => &responses::API,
            _ => &chat_completions::API,
        }
    }

    fn url(&self, default: &str, route: &str) -> Result<Url> {
        let url = Url::parse(self.base_url.as_deref().unwrap_or(default)).ok();
        let mut url = (url.filter(|url| matches!(url.scheme(), "http" | "https"))).context(
            "LLM_BASE_URL is not valid: expected a URL such as http://127.0.0.1:8080/v1",
        )?;
        let base = url.path().trim_end_matches('/').to_owned();
        // By convention OpenAI's base URL includes the version, and Anthropic's does not.
        let versioned =
            base.ends_with("/v1") || (matches!(self.mode, Mode::Openai) && !base.is_empty());
        url.set_path(&format!("{base}{}{route}", if versioned { "" } else { "/v1" }));
        Ok(url)
    }

    fn prices(&self) -> Result<Option<Prices>> {
        let shares = matches!(self.mode, Mode::Anthropic).then_some(ANTHROPIC_CACHE);
        match (self.price_input, self.price_output) {
            (None, None) => Ok(None),
            (Some(input), Some(output)) => Ok(Some(Prices {
                input,
                output,
                cache_read: self.price_cache_read.or(shares.map(|(read, _)| read * input)),
                cache_write: self
                    .price_cache_write
                    .unwrap_or(shares.map_or(input, |(_, write)| write * input)),
            })),
            _ => bail!("set both LLM_PRICE_INPUT and LLM_PRICE_OUTPUT, or neither"),
        }
    }
}

fn missing(key: &str) -> String {
    format!("{key} is not set: put it in .env or the environment, or use LLM_MODE=mock")
}

#[cfg(test)]
mod tests {
    use clap::FromArgMatches;

    use super::*;

    fn route(flags: &[&str]) -> &'static str {
        let parser = ModelArgs::augment_args(clap::Command::new("agent").no_binary_name(true));
        let matches = parser.mut_args(|arg| arg.env(None)).get_matches_from(flags);
        ModelArgs::from_arg_matches(&matches).unwrap().openai_api().route
    }

    #[test]
    fn openai_itself_gets_the_responses_api_unless_told_otherwise() {
        assert_eq!(route(&[]), "/responses");
        assert_eq!(route(&["--api=chat-completions"]), "/chat/completions");
        assert_eq!(route(&["--base-url=http://127.0.0.1:1"]), "/chat/completions");
    }
}
