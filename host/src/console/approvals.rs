//! The held writes of all of this user's hosts, the console's own among them.

use axum::Router;
use axum::extract::Path;
use axum::routing::{get, post};
use axum_serde::Sonic as Json;
use http::StatusCode;
use serde::Deserialize;

use crate::approval::{Hosts, Pending};

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Approve,
    Decline,
}

type Answer<T> = Result<Json<T>, (StatusCode, String)>;

pub fn router() -> Router {
    Router::new()
        .route("/approvals", get(pending))
        .route("/approvals/{id}/{decision}", post(decide))
}

async fn pending() -> Answer<Vec<Pending>> {
    let listing = async { Hosts::of_user(None)?.pending().await };
    listing.await.map(Json).map_err(|error| (StatusCode::BAD_GATEWAY, format!("{error:#}")))
}

async fn decide(Path((id, decision)): Path<(String, Decision)>) -> Answer<Pending> {
    let deciding = async { Hosts::of_user(None)?.decide(&id, decision == Decision::Approve).await };
    deciding.await.map(Json).map_err(|error| (StatusCode::CONFLICT, format!("{error:#}")))
}
