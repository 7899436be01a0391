//! Runs PromQL against the Prometheus HTTP API, and summarises large answers.

mod answer;
mod number;
mod reply;
#[cfg(test)]
mod tests;
mod window;

use std::time::UNIX_EPOCH;

use belljar_sdk::http::{self, Response};
use belljar_sdk::{Error, Result, Value};
use upstream::Upstream;

use answer::Answer;
use reply::Reply;
use window::Window;

const URL_VARIABLE: &str = "PROMETHEUS_URL";
const PARTIAL: &str = "The answer is partial: some of the server's storage did not reply.";
const ERROR_CHARS: usize = 1000;

/// Runs a PromQL query, at an instant or over a range. Large answers are summarised.
#[belljar_sdk::tool(title = "Query metrics", read_only)]
fn query_metrics(
    /// PromQL.
    #[schemars(length(min = 1, max = 8000))]
    query: &str,
    /// How far to look back, such as "30m". Omit for one instant.
    range: Option<&str>,
    /// Time between points. Default: range / 60.
    step: Option<&str>,
    /// The instant, or the range's end: RFC 3339 or Unix seconds. Default: now.
    time: Option<&str>,
) -> Result<Answer> {
    let now = UNIX_EPOCH.elapsed()?.as_secs() as f64;
    let window = Window::new(range, step, time, now).map_err(Error::invalid_arguments)?;
    evaluate(&Upstream::from_env(URL_VARIABLE)?, query, &window)
}

fn evaluate(prometheus: &Upstream, query: &str, window: &Window) -> Result<Answer> {
    let span = belljar_sdk::span("evaluate query");
    span.set("promql.query", Value::content(query));
    let api = http::get(&prometheus.url).segment("api").segment("v1");
    let request = window
        .request(api)
        .query("query", query)
        // So that the server stops working when we stop waiting.
        .query("timeout", prometheus.timeout.as_secs_f64());
    let outcome = prometheus.send(request).and_then(|response| read(&response));
    match &outcome {
        Ok(answer) => span.set("promql.series", answer.series_count),
        Err(error) => span.fail(error),
    };
    outcome
}

fn read(response: &Response) -> Result<Answer> {
    if !response.is_success() && response.text().contains("no org id") {
        let remedy = "the server wants a tenant (\"no org id\"); set an X-Scope-OrgID header under \
            [[http]] in the manifest";
        return Err(Error::new(upstream::MISCONFIGURED, remedy));
    }
    let not_prometheus = |why: &dyn std::fmt::Display| {
        if !response.is_success() {
            return upstream::refusal(response, URL_VARIABLE);
        }
        let message =
            format!("the reply is not Prometheus's ({why}); check {URL_VARIABLE} in the manifest");
        Error::new(http::BAD_BODY, message)
    };
    let reply: Reply =
        serde_json_lenient::from_slice(&response.body).map_err(|error| not_prometheus(&error))?;
    if let (Some(error_type), Some(message)) = (&reply.error_type, &reply.error) {
        let kind = match error_type.as_str() {
            "timeout" => http::TIMEOUT,
            "bad_data" | "execution" => "QueryRejected",
            _ => http::BAD_STATUS,
        };
        return Err(Error::new(
            kind,
            upstream::clip(&format!("{error_type}: {message}"), ERROR_CHARS),
        ));
    }
    let data = reply.data.ok_or_else(|| not_prometheus(&"it has no data"))?;
    let partial = reply.is_partial.then(|| vec![PARTIAL.to_owned()]);
    let warnings: Vec<_> =
        [partial, reply.warnings, reply.infos].into_iter().flatten().flatten().collect();
    Answer::new(&data, &warnings).map_err(|error| not_prometheus(&error))
}
