//! What the page asks for. `page/api.js` describes the same shapes.

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use belljar_telemetry::store::Store;
use http::StatusCode;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::traces;
use crate::invoke::{Host, NoClient, RequestInfo, Resumption};
use crate::source::Request;

const MAX_ARGUMENTS: usize = 4 << 20;

struct Sources {
    host: Arc<Host>,
    store: Arc<Store>,
    folder: PathBuf,
}

type Shared = State<Arc<Sources>>;

pub fn router(host: Arc<Host>, store: Arc<Store>, folder: PathBuf) -> Router {
    Router::new()
        .route("/state", get(state))
        .route("/tools/{name}", post(call))
        .route("/traces", get(recent_traces))
        .route("/traces/{id}", get(trace))
        .layer(DefaultBodyLimit::max(MAX_ARGUMENTS))
        .with_state(Arc::new(Sources { host, store, folder }))
}

async fn state(State(sources): Shared) -> Json<Value> {
    Json(json!({
        "folder": sources.folder.to_string_lossy(),
        "components": sources.host.catalog().snapshot().report().components,
        "denials": sources.host.recent_denials(),
    }))
}

async fn call(
    State(sources): Shared,
    Path(name): Path<String>,
    Json(arguments): Json<Map<String, Value>>,
) -> Result<Json<Value>, (StatusCode, String)> {
    // Closing the page drops this future, which cancels the call.
    let (request, info) = (
        Request::CallTool { name, arguments },
        RequestInfo::from_operator(CancellationToken::new()),
    );
    let finished = sources.host.call(request, Resumption::default(), info, &NoClient).await;
    let (trace_id, denials) = (finished.trace_id.to_string(), finished.denials.clone());
    let mut result = finished
        .into_tool_result()
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    // Structured content is laid out here, since the page would round its 64-bit integers. The
    // text block that repeats it is left out.
    let structured = result.structured_content.as_ref();
    result.content.retain(|block| {
        let repeated = block.as_text().and_then(|it| serde_json::from_str::<Value>(&it.text).ok());
        structured.is_none() || repeated.as_ref() != structured
    });
    Ok(Json(json!({
        "failed": result.is_error == Some(true),
        "content": result.content,
        "structured": structured.map(|value| format!("{value:#}")),
        "trace_id": trace_id,
        "denials": denials,
    })))
}

async fn recent_traces(State(sources): Shared) -> Json<Vec<traces::Summary>> {
    Json(traces::recent(&sources.store))
}

async fn trace(State(sources): Shared, Path(id): Path<String>) -> Json<Option<traces::Trace>> {
    Json(traces::find(&sources.store, &id))
}
