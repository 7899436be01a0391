//! Another program's OTLP as batches, with an entry for each span so that filters find it.

use std::time::Duration;

use anyhow::Result;
use belljar_telemetry::archive::Kind;
use belljar_telemetry::otlp::{LogRecord, Span};
use belljar_telemetry::receiver::Export;
use belljar_telemetry::repeats::Mark;
use belljar_telemetry::store::{Stored, decode_resource};
use belljar_telemetry::waterfall::is_feedback;
use belljar_telemetry::{Attributes, names, now};
use prost::Message;

use crate::batch::Batch;
use crate::entry::{Entry, Labels, OK, TraceId, id};

const MAX_LABEL: usize = 128;

/// Fails, and gives nothing, if any record is malformed.
pub(crate) fn batches(kind: Kind, export: Export, keep: Duration) -> Result<Vec<Batch>> {
    let now = now();
    let plausible = now.saturating_sub(keep.as_nanos().try_into().unwrap_or(u64::MAX))..=now;
    let (mut batches, mut batch) = (Vec::new(), Batch::default());
    for (encoded, records) in export {
        let resource = decode_resource(&encoded)?;
        for mut record in records {
            let trace_id = match kind {
                Kind::Span => {
                    let span =
                        Stored { resource: resource.clone(), record: Span::decode(&*record)? };
                    let mut entry = entry(&span);
                    // A sender's wrong clock must neither hide its spans nor evict others.
                    if !plausible.contains(&entry.started) {
                        entry.started = now;
                    }
                    // A score does not make its run a new one.
                    if !is_feedback(&span) {
                        batch.add_entry(&entry);
                    }
                    entry.trace_id
                }
                Kind::Log => {
                    let mut log = LogRecord::decode(&*record)?;
                    if log.time_unix_nano == 0 && log.observed_time_unix_nano == 0 {
                        log.observed_time_unix_nano = now;
                        record = log.encode_to_vec().into();
                    }
                    let trace_id = id(&log.trace_id);
                    // Logs from outside any trace are listed together, as the trace of zeros.
                    if trace_id == TraceId::default() && batch.rows.is_empty() {
                        batch.add_entry(&Entry { started: now, ..Entry::default() });
                    }
                    trace_id
                }
            };
            batch.add_record(kind, &encoded, trace_id, &record);
            if batch.is_full() {
                batches.push(std::mem::take(&mut batch));
            }
        }
    }
    batches.push(batch);
    Ok(batches)
}

fn entry(span: &Stored<Span>) -> Entry<&str> {
    let label = |key| {
        let text = span.attributes.text(key).unwrap_or_default();
        &text[..text.floor_char_boundary(MAX_LABEL)]
    };
    let tool = label(names::GEN_AI_TOOL_NAME);
    let outcome = match label(names::ERROR_TYPE) {
        "" if span.failed() => "error",
        error if span.failed() => error,
        // A step in between says nothing of how its run or call went.
        _ if tool.is_empty() && !span.parent_span_id.is_empty() => "",
        _ => OK,
    };
    let mark = Mark::ALL.into_iter().find(|mark| span.attributes.is_true(mark.attribute()));
    Entry {
        id: id(&span.span_id),
        trace_id: id(&span.trace_id),
        started: span.start_time_unix_nano,
        duration: span.end_time_unix_nano.saturating_sub(span.start_time_unix_nano),
        labels: Labels {
            method: match span.name.as_str() {
                // The agent's span around its handshakes.
                "list tools" if !span.failed() => "tools/list",
                _ => label(names::MCP_METHOD_NAME),
            },
            tool,
            component: "",
            caller: label(names::ENDUSER_ID),
            outcome,
            mark: mark.map_or("", Mark::name),
            denied: span.events.iter().any(|event| event.name == names::event::BELLJAR_DENIAL),
            recorded: false,
        },
        cause: None,
        denials: None,
    }
}
