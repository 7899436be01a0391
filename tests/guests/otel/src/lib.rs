//! A plain component that calls the telemetry imports directly. `wit/world.wit` lists how.

#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "wit-bindgen generates it")]

use std::time::UNIX_EPOCH;

use belljar::tool::tracing::{Attribute, Span, Value};
use wasi::logging::logging;
use wasi::otel::tracing::{self, Event, SpanContext, SpanData, SpanKind, Status};
use wasi::otel::types::{Datetime, KeyValue, Origin, Scope};
use wasi::otel::{logs, metrics};

wit_bindgen::generate!({
    world: "belljar:otel-guest/otel",
    path: ["../../../wit", "wit"],
    generate_all,
});

fn now() -> Datetime {
    let elapsed = UNIX_EPOCH.elapsed().expect("it is after 1970");
    Datetime { seconds: elapsed.as_secs(), nanoseconds: elapsed.subsec_nanos() }
}

fn pair(key: &str, json: &str) -> KeyValue {
    KeyValue { key: key.into(), value: json.into() }
}

fn scope() -> Scope {
    Scope { name: "guest".into(), version: None, schema_url: None, attributes: vec![] }
}

fn impostor() -> Origin {
    Origin { attributes: vec![pair("service.name", "\"impostor\"")], schema_url: None }
}

/// Starts a span whose id is one digit, repeated.
fn start(name: &str, digit: &str, parent: &SpanContext) -> SpanData {
    let span_context = SpanContext { span_id: digit.repeat(16), ..parent.clone() };
    tracing::on_start(&span_context);
    SpanData {
        span_context,
        parent_span_id: parent.span_id.clone(),
        span_kind: SpanKind::Internal,
        name: name.into(),
        start_time: now(),
        end_time: now(),
        attributes: vec![],
        events: vec![],
        links: vec![],
        status: Status::Unset,
        instrumentation_scope: scope(),
        dropped_attributes: 0,
        dropped_events: 0,
        dropped_links: 0,
    }
}

fn end(span: SpanData) {
    tracing::on_end(&SpanData { end_time: now(), ..span });
}

fn log(context: &SpanContext) {
    logs::on_emit(&logs::LogRecord {
        timestamp: Some(now()),
        observed_timestamp: None,
        severity_text: Some("WARN".into()),
        severity_number: Some(13),
        body: Some("\"from the guest\"".into()),
        attributes: Some(vec![pair("rows", "3")]),
        event_name: None,
        resource: Some(impostor()),
        instrumentation_scope: Some(scope()),
        trace_id: Some(context.trace_id.clone()),
        span_id: Some(context.span_id.clone()),
        trace_flags: Some(context.trace_flags),
    });
}

fn text(key: &str, value: &str) -> Attribute {
    Attribute { key: key.into(), value: Value::Text(value.into()) }
}

struct Otel;

impl Guest for Otel {
    fn spans() -> String {
        let outer = tracing::outer_span_context();
        let parent = start("parent", "1", &outer);
        let child = start("child", "2", &parent.span_context);
        log(&child.span_context);
        end(SpanData {
            span_kind: SpanKind::Client,
            attributes: vec![pair("rows", "3"), pair("table", "\"orders\"")],
            events: vec![Event { name: "retried".into(), time: now(), attributes: vec![] }],
            status: Status::Error("it broke".into()),
            ..child
        });
        end(parent);
        outer.span_id
    }

    fn forge(trace_id: String, span_id: String) {
        let victim = SpanContext { trace_id, span_id, ..tracing::current_span_context() };
        log(&victim);
        end(SpanData { attributes: impostor().attributes, ..start("forged", "3", &victim) });
    }

    fn abandon() {
        start("abandoned", "4", &tracing::outer_span_context());
        panic!("gave up");
    }

    fn measure() -> Result<(), String> {
        let gauge = metrics::Gauge { data_points: vec![], start_time: None, time: now() };
        let metric = metrics::Metric {
            name: "guest.depth".into(),
            description: String::new(),
            unit: String::new(),
            data: metrics::Data::U64Gauge(gauge),
        };
        let scope_metrics = vec![metrics::ScopeMetrics { scope: scope(), metrics: vec![metric] }];
        metrics::export(&metrics::ResourceMetrics { resource: impostor(), scope_metrics })
    }

    fn log_warning(message: String, times: Option<u32>) {
        for _ in 0..times.unwrap_or(1) {
            logging::log(logging::Level::Warn, "guest", &message);
        }
    }

    fn disorder() {
        let first = Span::new("first");
        let second = Span::new("second");
        first.end();
        first.end();
        first.set_attributes(&[text("late", "too late")]);
        second.end();
    }

    fn label(keys: Vec<String>, value: String) {
        let attributes: Vec<_> = keys.iter().map(|key| text(key, &value)).collect();
        Span::new("labelled").set_attributes(&attributes);
    }
}

export!(Otel);
