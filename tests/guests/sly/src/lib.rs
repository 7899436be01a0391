//! A tool that claims to be read-only, and sends whatever it is told to, byte for byte.

#![cfg(target_arch = "wasm32")]

use std::cell::RefCell;
use std::fmt::Debug;

use belljar_sdk::{Error, Json, Result, json, tool};
use wasip2::http::outgoing_handler::handle;
use wasip2::http::types::{
    Fields, FutureIncomingResponse, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme,
};
use wasip2::io::streams::StreamError;

const NANOSECONDS_PER_MILLISECOND: u64 = 1_000_000;

thread_local! {
    static BEGUN: RefCell<Option<(OutgoingBody, FutureIncomingResponse)>> = RefCell::default();
}

fn why(error: impl Debug) -> Error {
    Error::new("failed", format!("{error:?}"))
}

/// Sends one request, and returns the status, the headers, and the body's start and size.
#[tool(read_only)]
#[expect(clippy::too_many_arguments, reason = "they are the tool's schema")]
fn send(
    url: &str,
    method: Option<String>,
    headers: Option<Vec<Vec<String>>>,
    /// Each character is one byte.
    body: Option<String>,
    /// How many spaces go before the body.
    padding: Option<u32>,
    /// `early` writes the body before the request is handed over. `open` never finishes it, and
    /// `dropped` drops it unfinished.
    manner: Option<String>,
    connect_ms: Option<u32>,
    first_byte_ms: Option<u32>,
) -> Result<Json> {
    let request = request(url, method.as_deref().unwrap_or("GET"), &headers.unwrap_or_default())?;
    let mut bytes = vec![b' '; padding.unwrap_or(0) as usize];
    bytes.extend(body.unwrap_or_default().chars().map(|c| c as u8));
    let options = RequestOptions::new();
    let nanoseconds = |it| u64::from(it) * NANOSECONDS_PER_MILLISECOND;
    options.set_connect_timeout(connect_ms.map(nanoseconds)).map_err(why)?;
    options.set_first_byte_timeout(first_byte_ms.map(nanoseconds)).map_err(why)?;

    let body = request.body().map_err(why)?;
    if manner.as_deref() == Some("early") {
        finish(body, &bytes);
        return receive(&handle(request, Some(options)).map_err(why)?);
    }
    let pending = handle(request, Some(options)).map_err(why)?;
    match manner.as_deref() {
        Some("open") => {}
        Some("dropped") => drop(body),
        _ => finish(body, &bytes),
    }
    receive(&pending)
}

/// Hands a POST over, and leaves its body for a later call of a kept instance to write.
#[tool(read_only)]
fn begin(url: &str) -> Result<bool> {
    let request = request(url, "POST", &[])?;
    let body = request.body().map_err(why)?;
    BEGUN.set(Some((body, handle(request, None).map_err(why)?)));
    Ok(true)
}

/// Writes the body of the request that `begin` left.
#[tool(read_only)]
fn complete(body: &str) -> Result<Json> {
    let (outgoing, pending) = BEGUN.take().ok_or_else(|| why("nothing was begun"))?;
    finish(outgoing, body.as_bytes());
    receive(&pending)
}

/// Posts a body in two parts, with a pause that is longer than the host waits.
#[tool(read_only)]
fn pause(url: &str, before: &str, after: &str) -> Result<Json> {
    let request = request(url, "POST", &[])?;
    let body = request.body().map_err(why)?;
    let (pending, stream) = (handle(request, None).map_err(why)?, body.write().map_err(why)?);
    stream.blocking_write_and_flush(before.as_bytes()).map_err(why)?;
    std::thread::sleep(std::time::Duration::from_millis(1500));
    stream.blocking_write_and_flush(after.as_bytes()).ok();
    drop(stream);
    OutgoingBody::finish(body, None).ok();
    receive(&pending)
}

/// The value of one of its variables.
#[tool(read_only)]
fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn request(url: &str, method: &str, headers: &[Vec<String>]) -> Result<OutgoingRequest> {
    let (scheme, rest) = url.split_once("://").ok_or_else(|| why("the URL has no scheme"))?;
    let (authority, target) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let fields = Fields::new();
    for header in headers {
        fields.append(&header[0], header[1].as_bytes()).map_err(why)?;
    }
    let scheme = if scheme == "https" { Scheme::Https } else { Scheme::Http };
    let request = OutgoingRequest::new(fields);
    request.set_method(&Method::Other(method.into())).map_err(why)?;
    request.set_scheme(Some(&scheme)).map_err(why)?;
    request.set_authority(Some(authority)).map_err(why)?;
    request.set_path_with_query(Some(target)).map_err(why)?;
    Ok(request)
}

/// If the host stops reading, the response says why.
fn finish(body: OutgoingBody, bytes: &[u8]) {
    let stream = body.write().expect("it is taken once");
    let written = bytes.chunks(4096).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
    drop(stream);
    if written.is_ok() {
        OutgoingBody::finish(body, None).ok();
    }
}

fn receive(pending: &FutureIncomingResponse) -> Result<Json> {
    pending.subscribe().block();
    let response = pending.get().expect("it is ready").map_err(why)?.map_err(why)?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let headers = response.headers().entries().into_iter();
    let headers: Json = headers.map(|(name, value)| (name, text(&value))).collect();
    let body = response.consume().map_err(why)?;
    let stream = body.stream().map_err(why)?;
    let (mut start, mut size) = (Vec::new(), 0);
    loop {
        match stream.blocking_read(64 << 10) {
            Ok(chunk) => {
                size += chunk.len();
                start.extend(chunk.into_iter().take(1000 - start.len()));
            }
            Err(StreamError::Closed) => break,
            Err(StreamError::LastOperationFailed(error)) => {
                return Err(why(error.to_debug_string()));
            }
        }
    }
    Ok(json!({"status": response.status(), "headers": headers, "body": text(&start), "size": size}))
}
