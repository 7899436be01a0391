//! The OTLP request, with its records left encoded. Traces, logs and metrics number these fields
//! alike, so one set of messages serves all three.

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
