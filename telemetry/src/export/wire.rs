//! The OTLP request, with its records left encoded. Traces, logs and metrics number these fields
//! alike, so one set of messages serves all three.

use std::time::Duration;

use bytes::Bytes;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use prost::{DecodeError, Message};

/// The field of a scope that holds its records.
pub(super) const RECORDS_FIELD: u32 = 2;

#[derive(Clone, Message)]
pub(super) struct Request {
    #[prost(message, repeated, tag = "1")]
    pub resources: Vec<Resource>,
}

#[derive(Clone, Message)]
pub(super) struct Resource {
    #[prost(bytes = "bytes", tag = "1")]
    pub resource: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub scopes: Vec<Bytes>,
}

#[derive(Clone, Message)]
struct Scope {
    #[prost(message, optional, tag = "1")]
    scope: Option<InstrumentationScope>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    records: Vec<Bytes>,
}

#[derive(Clone, Message)]
pub(super) struct Response {
    #[prost(message, optional, tag = "1")]
    pub partial_success: Option<PartialSuccess>,
}

#[derive(Clone, Message)]
pub(super) struct PartialSuccess {
    #[prost(uint64, tag = "1")]
    pub rejected: u64,
}

/// The parts of `google.rpc.Status` that lead to a delay.
#[derive(Clone, Message)]
struct Status {
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

#[derive(Clone, Message)]
struct Any {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

#[derive(Clone, Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    delay: Option<Delay>,
}

#[derive(Clone, Message)]
struct Delay {
    #[prost(int64, tag = "1")]
    seconds: i64,
    #[prost(int32, tag = "2")]
    nanos: i32,
}

/// The wait that the `RetryInfo` in a gRPC status's details asks for.
pub(super) fn retry_delay(details: &[u8]) -> Option<Duration> {
    let details = Status::decode(details).ok()?.details;
    let info = details.into_iter().find(|it| it.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let Delay { seconds, nanos } = RetryInfo::decode(info.value).ok()?.delay.unwrap_or_default();
    Some(Duration::new(seconds.max(0) as u64, nanos.max(0) as u32))
}

/// An encoded scope with no records, to which records can be appended.
pub(super) fn empty_scope() -> Vec<u8> {
    let scope = InstrumentationScope {
        name: "belljar".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ..Default::default()
    };
    Scope { scope: Some(scope), records: Vec::new() }.encode_to_vec()
}

/// Each resource of an OTLP request of any signal, with its records, all still encoded.
pub(crate) fn split(request: Bytes) -> Result<Vec<(Bytes, Vec<Bytes>)>, DecodeError> {
    let resources = Request::decode(request)?.resources.into_iter();
    resources
        .map(|Resource { resource, scopes }| {
            let mut records = Vec::new();
            for scope in scopes {
                records.append(&mut Scope::decode(scope)?.records);
            }
            Ok((resource, records))
        })
        .collect()
}

/// How many spans, logs or metrics an OTLP request holds.
pub fn count_records(request: Bytes) -> anyhow::Result<usize> {
    Ok(split(request)?.iter().map(|(_, records)| records.len()).sum())
}
