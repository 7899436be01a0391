//! The Prometheus query API, behind the fault switch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Form, Router};
use axum_serde::Sonic as Json;
use serde_json::{Value as Document, json};

use super::evaluate::{Value, evaluate};
use super::fault::{Fault, Switch};
use super::promql;
use super::series::{self, Labels};

const RANGE_PATH: &str = "/api/v1/query_range";
const HANG: Duration = Duration::from_secs(120);
const MAX_POINTS: f64 = 11_000.0;
const SEE_STATUS: &str =
    "Inconclusive: recent samples are incomplete. Check the service status to settle it.";

type Params = BTreeMap<String, String>;

struct Api {
    switch: Arc<Switch>,
    upstream: Option<Upstream>,
}

struct Upstream {
    client: reqwest::Client,
    url: reqwest::Url,
}

pub(super) fn routes(switch: Arc<Switch>, prometheus: Option<reqwest::Url>) -> Result<Router> {
    let client = || reqwest::Client::builder().no_proxy().timeout(HANG).build();
    let upstream =
        prometheus.map(|url| client().map(|client| Upstream { client, url })).transpose()?;
    Ok(Router::new()
        .route("/api/v1/query", get(query).post(query))
        .route(RANGE_PATH, get(query).post(query))
        .with_state(Arc::new(Api { switch, upstream })))
}

async fn query(State(api): State<Arc<Api>>, uri: Uri, Form(params): Form<Params>) -> Response {
    let fault = api.switch.fault();
    if fault == Fault::MetricsDown {
        return (StatusCode::SERVICE_UNAVAILABLE, "no healthy upstream\n").into_response();
    }
    if fault == Fault::MetricsTimeout {
        tokio::time::sleep(HANG).await;
        return (StatusCode::GATEWAY_TIMEOUT, "upstream request timeout\n").into_response();
    }
    let (status, mut reply) = match &api.upstream {
        Some(upstream) => upstream
            .forward(uri.path(), &params)
            .await
            .unwrap_or_else(|error| (StatusCode::BAD_GATEWAY, failure("unavailable", &error))),
        None => match if uri.path() == RANGE_PATH { range(&params) } else { instant(&params) } {
            Ok(data) => (StatusCode::OK, json!({ "status": "success", "data": data })),
            Err(error) => (StatusCode::BAD_REQUEST, failure("bad_data", &error)),
        },
    };
    if fault == Fault::PingPong && reply.is_object() {
        reply["warnings"] = json!([SEE_STATUS]);
    }
    (status, Json(reply)).into_response()
}

impl Upstream {
    async fn forward(&self, path: &str, params: &Params) -> Result<(StatusCode, Document)> {
        let url = format!("{}{path}", self.url.as_str().trim_end_matches('/'));
        let response = self.client.get(url).query(params).send().await?;
        Ok((response.status(), response.json().await?))
    }
}

fn failure(kind: &str, error: &anyhow::Error) -> Document {
    json!({ "status": "error", "errorType": kind, "error": format!("{error:#}") })
}

fn instant(params: &Params) -> Result<Document> {
    let expr = param(params, "query", promql::parse)?;
    let time =
        if params.contains_key("time") { param(params, "time", unix_time)? } else { series::now() };
    Ok(match evaluate(&expr, time)? {
        Value::Scalar(value) => json!({ "resultType": "scalar", "result": sample(time, value) }),
        Value::Vector(vector) => {
            let result = vector
                .into_iter()
                .map(|(labels, value)| json!({ "metric": labels, "value": sample(time, value) }));
            json!({ "resultType": "vector", "result": result.collect::<Vec<_>>() })
        }
    })
}

fn range(params: &Params) -> Result<Document> {
    let expr = param(params, "query", promql::parse)?;
    let start = param(params, "start", unix_time)?;
    let end = param(params, "end", unix_time)?;
    let step = param(params, "step", promql::seconds)?;
    ensure!(start <= end, "end timestamp must not be before start time");
    let steps = (end - start) / step;
    ensure!(
        steps <= MAX_POINTS,
        "exceeded maximum resolution of {MAX_POINTS} points; raise the step"
    );

    let mut matrix = BTreeMap::<Labels, Vec<Document>>::new();
    for time in (0..=steps as u32).map(|index| start + f64::from(index) * step) {
        let vector = match evaluate(&expr, time)? {
            Value::Scalar(value) => [(Labels::new(), value)].into(),
            Value::Vector(vector) => vector,
        };
        for (labels, value) in vector {
            matrix.entry(labels).or_default().push(sample(time, value));
        }
    }
    let result =
        matrix.into_iter().map(|(labels, values)| json!({ "metric": labels, "values": values }));
    Ok(json!({ "resultType": "matrix", "result": result.collect::<Vec<_>>() }))
}

fn param<T>(params: &Params, name: &str, parse: fn(&str) -> Result<T>) -> Result<T> {
    let text = params.get(name).map_or("", String::as_str);
    parse(text).with_context(|| format!("invalid parameter {name:?}"))
}

fn unix_time(text: &str) -> Result<f64> {
    let written = || humantime::parse_rfc3339(text).ok()?.duration_since(UNIX_EPOCH).ok();
    let time = text.parse().ok().or_else(|| Some(written()?.as_secs_f64()));
    time.filter(|time: &f64| time.is_finite())
        .with_context(|| format!("cannot parse {text:?} to a valid timestamp"))
}

fn sample(time: f64, value: f64) -> Document {
    let text = if value == f64::INFINITY {
        "+Inf".into()
    } else {
        value.to_string().replace("inf", "Inf")
    };
    json!([time, text])
}
