//! The variables that hold secrets. They have no flags, since a command line is public.

use anyhow::{Context, Result};
use http::HeaderValue;

use crate::variable;

pub const ANTHROPIC_KEY: &str = "ANTHROPIC_API_KEY";
pub const OPENAI_KEY: &str = "OPENAI_API_KEY";
/// The bearer token for `--url`.
pub const MCP_TOKEN: &str = "MCP_TOKEN";
/// The bearer token that `POST /ask` requires.
pub const ASK_TOKEN: &str = "ASK_TOKEN";
pub const VARIABLES: [&str; 4] = [ANTHROPIC_KEY, OPENAI_KEY, MCP_TOKEN, ASK_TOKEN];

/// The variable's value after `scheme`, if it is set.
pub fn header(name: &str, scheme: &str) -> Result<Option<HeaderValue>> {
    let Some(secret) = variable(name) else { return Ok(None) };
    let mut value = HeaderValue::try_from(format!("{scheme}{secret}"))
        .with_context(|| format!("{name} holds a character that no key has; paste it again"))?;
    value.set_sensitive(true);
    Ok(Some(value))
}
