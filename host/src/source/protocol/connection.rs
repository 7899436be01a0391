//! One request to a server, and all that the server says before it replies.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rmcp::model::{ErrorCode, ErrorData};
use serde::Deserialize;
use serde_json::{Value, json};
use sonic_rs::LazyValue;

use super::replies::parse;
use crate::recorder::Stream;
use crate::sandbox::bindings::tracing::Level;
use crate::sandbox::{Ask, Environment, Notice, Question};
use crate::source::weight;

const LEGACY: &str = "2025-11-25";
/// Of a question or a notice.
const MAX_PARAMS_BYTES: usize = 1 << 20;

/// A result as JSON that is yet to be parsed, or the server's error.
pub type RawResult = Result<String, ErrorData>;

/// Carries JSON-RPC messages as text, one at a time.
pub trait Connection: Send {
    type Error: Send;

    /// Sees each request before it is sent, and may add to its parameters.
    fn prepare(&mut self, _id: u64, _method: &str, _params: &mut Value) {}

    fn send(&mut self, message: String) -> impl Future<Output = Result<(), Self::Error>> + Send;

    fn receive(&mut self) -> impl Future<Output = Result<String, Self::Error>> + Send;
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: Option<LazyValue<'a>>,
    method: Option<String>,
    params: Option<LazyValue<'a>>,
    result: Option<LazyValue<'a>>,
    error: Option<LazyValue<'a>>,
}

pub(super) fn client_info() -> Value {
    json!({"name": "belljar", "version": env!("CARGO_PKG_VERSION")})
}

/// The parameters of the host's `initialize`, for a server from before 2026-07-28.
pub fn greeting(capabilities: Value) -> Value {
    json!({"protocolVersion": LEGACY, "capabilities": capabilities, "clientInfo": client_info()})
}

pub async fn notify<C: Connection>(connection: &mut C, method: &str) -> Result<(), C::Error> {
    connection.send(json!({"jsonrpc": "2.0", "method": method}).to_string()).await
}

/// Until the reply comes, progress, logs and questions go to the call's client.
pub async fn request<C: Connection>(
    connection: &mut C,
    environment: &Environment,
    method: &str,
    mut params: Value,
) -> Result<RawResult, C::Error> {
    static IDS: AtomicU64 = AtomicU64::new(1);
    let id = IDS.fetch_add(1, Relaxed);
    params["_meta"]["progressToken"] = id.into();
    connection.prepare(id, method, &mut params);
    let mut message = json!({"jsonrpc": "2.0", "id": id, "method": method});
    message["params"] = params;
    connection.send(message.to_string()).await?;
    let ours = id.to_string();
    loop {
        let text = connection.receive().await?;
        match sonic_rs::from_str(&text) {
            Ok(Message { id: Some(asking), method: Some(method), params, .. }) => {
                let asking = asking.as_raw_str();
                let outcome = match answer(environment, &method, small(params)).await {
                    Ok(result) => format!(r#""result":{result}"#),
                    Err(error) => format!(r#""error":{}"#, json!(error)),
                };
                connection.send(format!(r#"{{"jsonrpc":"2.0","id":{asking},{outcome}}}"#)).await?;
            }
            Ok(Message { method: Some(method), params, .. }) => {
                notice(&method, &small(params), id).into_iter().for_each(|it| environment.tell(it));
            }
            Ok(Message { id: Some(id), result, error, .. }) if id.as_raw_str() == ours => {
                let result = result.map(|it| it.as_raw_str().into());
                return Ok(result.ok_or_else(|| refusal(small(error))));
            }
            // Some servers log where only messages should go.
            _ => environment.print(Stream::Stdout, (text + "\n").as_bytes()),
        }
    }
}

pub(super) fn small(json: Option<LazyValue>) -> Value {
    let json =
        json.as_ref().map(LazyValue::as_raw_str).filter(|it| weight::fits(it, MAX_PARAMS_BYTES));
    json.and_then(|it| parse(it).ok()).unwrap_or_else(|| json!({}))
}

fn refusal(error: Value) -> ErrorData {
    serde_json::from_value(error)
        .unwrap_or_else(|_| ErrorData::internal_error("The server's reply has no result.", None))
}

pub(super) async fn answer(
    environment: &Environment,
    method: &str,
    params: Value,
) -> Result<Value, ErrorData> {
    if method == "ping" {
        return Ok(json!({}));
    }
    let Some(kind) = Ask::ALL.into_iter().find(|kind| kind.method() == method) else {
        return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None));
    };
    let request = kind.request(params);
    let request = request.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
    let answered = environment.ask(Question { key: kind.name().into(), kind, request }).await;
    answered.map_err(|why| ErrorData::internal_error(why, None))
}

fn notice(method: &str, params: &Value, token: u64) -> Option<Notice> {
    let short = Notice::short;
    Some(match method {
        "notifications/progress" if params["progressToken"] == token => Notice::Progress {
            done: params["progress"].as_f64()?,
            total: params["total"].as_f64(),
            message: params["message"].as_str().map(short),
        },
        "notifications/message" => {
            let level = match params["level"].as_str()? {
                "debug" => Level::Debug,
                "info" | "notice" => Level::Info,
                "warning" => Level::Warn,
                _ => Level::Error,
            };
            let data = &params["data"];
            let message = data.as_str().map_or_else(|| short(&data.to_string()), short);
            Notice::Log { level, message }
        }
        "notifications/resources/updated" => {
            Notice::ResourceUpdated(short(params["uri"].as_str()?))
        }
        _ => return None,
    })
}
