//! Each `#[tool]` function is a tool. Its comments are what the model reads.

use std::time::Duration;

use belljar_sdk::{Error, Result, http, span, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Greets someone by name.
#[tool(read_only)]
fn greet(
    /// Who to greet.
    name: &str,
) -> String {
    let span = span("compose greeting");
    span.set("name.length", name.chars().count());
    format!("Hello, {name}!")
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
struct Account {
    /// The account's user name.
    login: String,
}

/// Says which GitHub account the host's token belongs to.
#[tool(read_only)]
fn whoami() -> Result<Account> {
    let api = std::env::var("API_URL").unwrap_or("https://api.github.com".into());
    let response = http::get(format!("{api}/user"))
        .header("user-agent", "{{name}}")
        .timeout(Duration::from_secs(10))
        .send()?;
    if response.status == 401 {
        return Err(Error::new("BadToken", "GitHub refused the token: set GITHUB_TOKEN"));
    }
    response.error_for_status()?.json()
}

#[cfg(test)]
mod tests {
    use belljar_sdk::http::Response;
    use belljar_sdk::testing::TestHost;

    use super::*;

    #[test]
    fn greets_inside_a_span() {
        let host = TestHost::new();
        assert_eq!(greet("Ada"), "Hello, Ada!");
        assert_eq!(host.span("compose greeting").attributes["name.length"], 3.into());
    }

    #[test]
    fn reads_the_account_without_holding_a_token() {
        let host = TestHost::new();
        host.on_http(|_| Ok(Response::new(200, r#"{"login": "ada"}"#)));
        assert_eq!(whoami().unwrap().login, "ada");
        assert_eq!(host.requests()[0].header("authorization"), None);
    }

    #[test]
    fn says_when_the_token_is_refused() {
        let host = TestHost::new();
        host.on_http(|_| Ok(Response::new(401, "")));
        assert_eq!(whoami().unwrap_err().kind(), Some("BadToken"));
    }
}
