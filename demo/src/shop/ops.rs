//! The operations API. A restart does nothing but be counted.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum_serde::Sonic as Json;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::health;

const DESCRIPTION: &str = include_str!("../../ops/ops.openapi.json");

type Restarts = Arc<Mutex<BTreeMap<String, u64>>>;

pub(super) fn routes() -> Router {
    Router::new()
        .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], DESCRIPTION)))
        .route("/services/{service}/restart", post(restart))
        .route("/restarts", get(async |State(all): State<Restarts>| Json(all.lock().await.clone())))
        .with_state(Restarts::default())
}

async fn restart(
    State(all): State<Restarts>,
    Path(service): Path<String>,
) -> (StatusCode, Json<Value>) {
    if !health::exists(&service) {
        return (StatusCode::NOT_FOUND, Json(json!({ "error": "no such service" })));
    }
    *all.lock().await.entry(service.clone()).or_default() += 1;
    (StatusCode::OK, Json(json!({ "service": service, "status": "restarting" })))
}
