//! Asks a service's health endpoint, and returns a typed status.

mod health;
mod status;
#[cfg(test)]
mod tests;

use belljar_sdk::{Error, Result, Value, http};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use upstream::Upstream;

use health::Health;

const URL_VARIABLE: &str = "HEALTH_URL";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Gets a service's current health and that of its dependencies.
#[belljar_sdk::tool(title = "Service status", read_only)]
fn get_service_status(
    /// The service's name, such as "checkout".
    #[schemars(length(min = 1, max = 253))]
    service: &str,
) -> Result<Health> {
    let service = service.trim();
    let own = own_variable(service);
    if std::env::var_os(&own).is_some() {
        return check(&Upstream::from_env(&own)?, service);
    }
    let endpoint = Upstream::from_env(URL_VARIABLE)?;
    // Otherwise every service would be given the health of the same one.
    if !endpoint.url.contains("{service}") {
        let remedy = format!("put {{service}} in {URL_VARIABLE}, or set {own}, in the manifest");
        return Err(Error::new(upstream::MISCONFIGURED, remedy));
    }
    check(&endpoint, service)
}

/// The variable that gives one service a URL outside the pattern.
fn own_variable(service: &str) -> String {
    let name = service.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{URL_VARIABLE}_{name}")
}

fn check(endpoint: &Upstream, service: &str) -> Result<Health> {
    let span = belljar_sdk::span("check health");
    span.set("health.service", Value::content(service));
    let outcome = ask(endpoint, service);
    match &outcome {
        Ok(health) => span.set("health.status", format!("{:?}", health.status).to_lowercase()),
        Err(error) => span.fail(error),
    };
    outcome
}

fn ask(endpoint: &Upstream, service: &str) -> Result<Health> {
    // No encoding stops `..` from meaning the parent path.
    if service.trim_matches('.').is_empty() {
        return Err(Error::invalid_arguments("service: expected a name, such as \"checkout\""));
    }
    let name = utf8_percent_encode(service, RESERVED).to_string();
    let request = http::get(endpoint.url.replace("{service}", &name))
        .header("accept", "application/health+json, application/json, */*;q=0.5");
    let response = endpoint.send(request)?;
    health::read(service, response.status, &response.text())
        .ok_or_else(|| upstream::refusal(&response, URL_VARIABLE))
}
