//! The HTTP side of `traffic`: `GET /healthz`, `GET /metrics` and `POST /ask`.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, post};
use axum_serde::Sonic as Json;
use belljar_telemetry::store::Store;
use belljar_telemetry::waterfall::{self, Detail};
use http::StatusCode;
use http::header::AUTHORIZATION;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use super::session::Session;
use crate::options::RunOptions;
use crate::report::Report;
use crate::{secrets, variable};

type Refusal = (StatusCode, String);

struct Listener {
    session: Arc<Session>,
    store: Arc<Store>,
    defaults: RunOptions,
    stop: CancellationToken,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    question: String,
    /// Those to change, for this run.
    #[serde(default)]
    options: Map<String, Value>,
}

pub fn router(
    session: Arc<Session>,
    store: Arc<Store>,
    defaults: RunOptions,
    stop: CancellationToken,
) -> Router {
    let authorized = middleware::from_fn_with_state(variable(secrets::ASK_TOKEN), authorize);
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(metrics))
        .route("/ask", post(ask).route_layer(authorized))
        .with_state(Arc::new(Listener { session, store, defaults, stop }))
}

async fn metrics(State(listener): State<Arc<Listener>>) -> String {
    listener.session.telemetry.prometheus_text()
}

async fn authorize(
    State(token): State<Option<String>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let token =
        token.ok_or((StatusCode::FORBIDDEN, "start the agent with ASK_TOKEN set\n".into()))?;
    let given =
        request.headers().get(AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
    if !bool::from(given.unwrap_or_default().ct_eq(token.as_bytes())) {
        return Err((
            StatusCode::UNAUTHORIZED,
            "send the agent's ASK_TOKEN as a bearer token\n".into(),
        ));
    }
    Ok(next.run(request).await)
}

async fn ask(State(listener): State<Arc<Listener>>, body: Bytes) -> Result<Json<Report>, Refusal> {
    let asked: Question = serde_json::from_slice(&body).map_err(|error| match error.is_data() {
        true => refusal(StatusCode::UNPROCESSABLE_ENTITY, error),
        false => refusal(StatusCode::BAD_REQUEST, error),
    })?;
    let mut options = json!(listener.defaults);
    asked.options.into_iter().for_each(|(key, value)| options[key] = value);
    let options =
        serde_json::from_value(options).map_err(|error| refusal(StatusCode::BAD_REQUEST, error))?;
    // A task of its own, so that the run ends its spans even if the caller hangs up.
    let run = tokio::spawn(async move { listener.run(&asked.question, &options).await });
    run.await.map_err(|error| refusal(StatusCode::INTERNAL_SERVER_ERROR, error))?.map(Json)
}

impl Listener {
    async fn run(&self, question: &str, options: &RunOptions) -> Result<Report, Refusal> {
        let tools = self
            .session
            .tools(&self.stop)
            .await
            .map_err(|error| refusal(StatusCode::BAD_GATEWAY, error))?;
        let report = self.session.agent.ask(question, &tools, options, None, &self.stop).await;
        let mut report = report.map_err(|error| refusal(StatusCode::BAD_REQUEST, error))?;
        report.waterfall = Some(waterfall::draw(&self.store, &report.trace_id, Detail::Spans));
        Ok(report)
    }
}

fn refusal(status: StatusCode, error: impl std::fmt::Display) -> Refusal {
    (status, format!("{error:#}\n"))
}
