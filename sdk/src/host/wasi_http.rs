//! Sends one request through `wasi:http`, within one deadline.

use std::time::Duration;

use wasip2::clocks::monotonic_clock;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
    http_error_code,
};
use wasip2::io::poll::{Pollable, poll};
use wasip2::io::streams::StreamError;

use crate::error::{Error, Result};
use crate::exchange::{DENIED, INVALID_REQUEST, Request, Response, TIMEOUT, UNREACHABLE};

const READ_SIZE: u64 = 64 * 1024;

pub fn send(request: &Request) -> Result<Response> {
    let outgoing = outgoing(request)?;
    exchange(outgoing, &request.body, &Deadline::after(request.timeout))
        .map_err(|code| explain(&code, request))
}

fn outgoing(request: &Request) -> Result<OutgoingRequest> {
    let invalid = |what: &str| Error::new(INVALID_REQUEST, format!("cannot send this {what}"));
    let headers = Fields::new();
    for (name, value) in &request.headers {
        headers.append(name, value.as_bytes()).map_err(|_| invalid(&format!("{name} header")))?;
    }
    if !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
        let length = request.body.len().to_string().into_bytes();
        headers.set("content-length", &[length]).map_err(|_| invalid("body"))?;
    }

    let url = &request.url;
    let scheme = if url.scheme_str() == Some("https") { Scheme::Https } else { Scheme::Http };
    let target = match url.query() {
        Some(query) => format!("{}?{query}", url.path()),
        None => url.path().to_owned(),
    };
    let outgoing = OutgoingRequest::new(headers);
    outgoing.set_method(&method(&request.method)).map_err(|()| invalid("method"))?;
    outgoing
        .set_scheme(Some(&scheme))
        .and(outgoing.set_authority(url.authority().map(|authority| authority.as_str())))
        .and(outgoing.set_path_with_query(Some(&target)))
        .map_err(|()| invalid("URL"))?;
    Ok(outgoing)
}

fn method(name: &str) -> Method {
    match name {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        "OPTIONS" => Method::Options,
        other => Method::Other(other.to_owned()),
    }
}

fn exchange(
    request: OutgoingRequest,
    bytes: &[u8],
    deadline: &Deadline,
) -> Result<Response, ErrorCode> {
    let body = (!bytes.is_empty()).then(|| request.body().expect("the body is taken once"));
    let pending = outgoing_handler::handle(request, None)?;
    if let Some(body) = body {
        write(body, bytes, deadline)?;
    }
    deadline.wait(&pending.subscribe())?;
    let response = pending.get().and_then(Result::ok).expect("a ready response is taken once")?;

    let headers = response.headers().entries().into_iter();
    let headers = headers.map(|(name, value)| (name, String::from_utf8_lossy(&value).into_owned()));
    let headers = headers.collect();
    Ok(Response { status: response.status(), headers, body: read(&response, deadline)? })
}

/// Only a timeout is an error here. If the stream closes early, the response says why.
fn write(body: OutgoingBody, mut bytes: &[u8], deadline: &Deadline) -> Result<(), ErrorCode> {
    {
        let stream = body.write().expect("the stream is taken once");
        let writable = stream.subscribe();
        while !bytes.is_empty() {
            deadline.wait(&writable)?;
            let Ok(room) = stream.check_write() else { return Ok(()) };
            let (now, later) = bytes.split_at(room.min(bytes.len() as u64) as usize);
            if stream.write(now).is_err() {
                return Ok(());
            }
            bytes = later;
        }
    }
    OutgoingBody::finish(body, None).or(Ok(()))
}

fn read(response: &IncomingResponse, deadline: &Deadline) -> Result<Vec<u8>, ErrorCode> {
    let body = response.consume().expect("the body is taken once");
    let stream = body.stream().expect("the stream is taken once");
    let readable = stream.subscribe();
    let mut bytes = Vec::new();
    loop {
        deadline.wait(&readable)?;
        match stream.read(READ_SIZE) {
            Ok(chunk) => bytes.extend(chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(StreamError::LastOperationFailed(error)) => {
                return Err(http_error_code(&error).unwrap_or(ErrorCode::HttpResponseIncomplete));
            }
        }
    }
}

struct Deadline(Option<Pollable>);

impl Deadline {
    fn after(timeout: Option<Duration>) -> Self {
        let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok());
        Self(nanoseconds.map(monotonic_clock::subscribe_duration))
    }

    /// The deadline wins a tie, so that a fast and endless body still times out.
    fn wait(&self, ready: &Pollable) -> Result<(), ErrorCode> {
        match &self.0 {
            Some(deadline) if poll(&[deadline, ready]).contains(&0) => {
                return Err(ErrorCode::HttpResponseTimeout);
            }
            Some(_) => {}
            None => ready.block(),
        }
        Ok(())
    }
}

/// Names only the host and port: the rest of a URL may hold a key, and the caller reads this.
fn explain(code: &ErrorCode, request: &Request) -> Error {
    let host = request.url.host().unwrap_or_default();
    let server = request.url.port().map_or(host.to_owned(), |port| format!("{host}:{port}"));
    let unreachable = |why: &str| (UNREACHABLE, format!("cannot reach {server}: {why}"));
    let (kind, message) = match code {
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited => {
            let method = &request.method;
            (DENIED, format!("no [[http]] rule in the manifest allows this {method} to {server}"))
        }
        ErrorCode::DnsTimeout
        | ErrorCode::ConnectionTimeout
        | ErrorCode::ConnectionReadTimeout
        | ErrorCode::ConnectionWriteTimeout
        | ErrorCode::HttpResponseTimeout => {
            let limit = request.timeout.map_or("in time".to_owned(), |t| format!("within {t:?}"));
            (TIMEOUT, format!("{server} did not answer {limit}"))
        }
        ErrorCode::DnsError(_) | ErrorCode::DestinationNotFound => {
            unreachable("its name does not resolve")
        }
        ErrorCode::ConnectionRefused => unreachable("the connection was refused"),
        ErrorCode::ConnectionTerminated | ErrorCode::HttpResponseIncomplete => {
            unreachable("the connection closed before the answer was whole")
        }
        ErrorCode::TlsCertificateError => unreachable("its certificate is not trusted"),
        other => unreachable(&format!("{other:?}")),
    };
    Error::new(kind, message)
}
