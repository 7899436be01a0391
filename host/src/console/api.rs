//! What the page asks for. `page/api.js` describes the same shapes.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::routing::{get, post};
use axum_serde::Sonic as Json;
use belljar_history::{History, Reader, TraceId};
use http::StatusCode;
use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Build;
use super::finding::{self, Wanted};
use super::granted::is_granted;
use super::traces::Layout;
use crate::invoke::{Host, NoClient, RequestInfo, Resumption};
use crate::replay::{Recorded, Report, Stage};
use crate::source::Request;

const MAX_ARGUMENTS: usize = 4 << 20;
const MAX_ROWS: usize = 2000;

struct Sources {
    host: Arc<Host>,
    history: Arc<History>,
    folder: PathBuf,
    build: watch::Receiver<Option<Build>>,
}

type Shared = State<Arc<Sources>>;
type Answer<T = Json<Value>> = Result<T, (StatusCode, String)>;

pub fn router(
    host: Arc<Host>,
    history: Arc<History>,
    folder: PathBuf,
    build: watch::Receiver<Option<Build>>,
) -> Router {
    Router::new()
        .route("/state", get(state))
        .route("/tools/{name}", get(activity).post(call))
        .route("/traces", get(traces))
        .route("/traces/{id}", get(trace))
        .route("/calls/{id}/replay", post(replay))
        .layer(DefaultBodyLimit::max(MAX_ARGUMENTS))
        .with_state(Arc::new(Sources { host, history, folder, build }))
}

impl Sources {
    /// Asks history on another thread, since this one also runs calls.
    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Reader) -> anyhow::Result<T> + Send + 'static,
    ) -> Answer<T> {
        let place = self.history.place().clone();
        let asking = tokio::task::spawn_blocking(move || question(&Reader::open(&[place])));
        (asking.await.unwrap_or_else(|panic| Err(panic.into())))
            .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")))
    }
}

/// Answers even if history cannot be read, so that tools can still be called.
async fn state(State(sources): Shared) -> Json<Value> {
    let snapshot = sources.host.catalog().snapshot();
    let folder = sources.folder.display();
    let mut troubles = Vec::from_iter(snapshot.settings_error.clone());
    troubles.extend(sources.folder.read_dir().err().map(|error| {
        format!("Cannot read {folder}: {error}. The tools stay as they were last seen.")
    }));
    let current = snapshot.clone();
    let read = sources.ask(move |reader| {
        let denials = finding::denials(reader, |denial| !is_granted(denial, &current))?;
        Ok((reader.revision()?, denials, reader.unreadable.first().cloned()))
    });
    let (revision, denials, unreadable) =
        read.await.unwrap_or_else(|(_, why)| (0, Vec::new(), Some(why)));
    let trouble = sources.history.trouble().or(unreadable);
    troubles.extend(trouble.map(|why| format!("History is incomplete: {why}")));
    let build = sources.build.borrow().clone();
    Json(json!({
        "build": build,
        "folder": folder.to_string(),
        "troubles": troubles,
        "revision": revision.to_string(),
        "components": snapshot.report().components,
        "denials": denials,
    }))
}

fn arguments(body: Result<Bytes, BytesRejection>) -> Answer<Map<String, Value>> {
    let body = body.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            (status, "The arguments are over the console's limit of 4 MiB. Send less.".into())
        }
        status => (status, "The arguments did not arrive whole. Try again.".into()),
    })?;
    match serde_json::from_slice(&body) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(_) => Err((
            StatusCode::UNPROCESSABLE_ENTITY,
            r#"The arguments must be a JSON object, like {"text": "hello"}."#.into(),
        )),
        Err(error) => {
            Err((StatusCode::BAD_REQUEST, format!("The arguments are not JSON: {error}.")))
        }
    }
}

async fn call(
    State(sources): Shared,
    Path(name): Path<String>,
    body: Result<Bytes, BytesRejection>,
) -> Answer {
    // Cancel, or closing the page, drops this future, which cancels the call.
    let (request, info) = (
        Request::CallTool { name, arguments: arguments(body)? },
        RequestInfo::from_operator(CancellationToken::new()),
    );
    let finished = sources.host.call(request, Resumption::default(), info, &NoClient).await;
    // The answer links to the trace, which must be there by then.
    tokio::task::spawn_blocking(move || sources.history.flush()).await.ok();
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

async fn activity(State(sources): Shared, Path(name): Path<String>) -> Answer {
    sources.ask(|reader| finding::activity(reader, name)).await.map(Json)
}

async fn traces(State(sources): Shared, Query(wanted): Query<Wanted>) -> Answer {
    sources.ask(|reader| finding::traces(reader, wanted)).await.map(Json)
}

async fn trace(State(sources): Shared, Path(hex_id): Path<String>) -> Answer<Json<Option<Layout>>> {
    let mut id = TraceId::default();
    if hex::decode_to_slice(hex_id, &mut id).is_err() {
        return Ok(Json(None));
    }
    let find = move |reader: &Reader| Ok(reader.trace(id)?.map(|it| Layout::of(&it, MAX_ROWS)));
    sources.ask(find).await.map(Json)
}

async fn replay(State(sources): Shared, Path(id): Path<String>) -> Answer<Json<Report>> {
    let finding = sources.ask(move |reader| {
        let recorded = Recorded::of(reader, Recorded::call(reader, &id)?.entry)?;
        Ok((Stage::new(&recorded.code(reader)?)?, recorded))
    });
    let (mut stage, recorded) = finding.await?;
    let report = recorded.replay(&mut stage).await;
    report.map(Json).map_err(|error| (StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}")))
}
