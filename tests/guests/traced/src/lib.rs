//! Instrumented tools for the telemetry tests.

use std::collections::BTreeMap;

use belljar_sdk::{
    Content, Error, Level, Result, Span, SpanContext, SpanKind, Status, Value, log, span, tool,
};

/// Opens `outer`, and under it `inner` and `sibling`. Returns the call's own span context.
#[tool]
fn nested() -> BTreeMap<&'static str, String> {
    let call = belljar_sdk::current_context();

    let outer = span("outer");
    outer
        .set("text", "plain")
        .set("integer", 42)
        .set("real", 0.5)
        .set("boolean", true)
        .set("texts", vec!["a".to_owned(), "b".to_owned()])
        .set("integers", vec![1_i64, 2])
        .set("reals", vec![0.25_f64, 0.75])
        .set("booleans", vec![true, false])
        .set("private", Value::content("only with capture"))
        .set("service.name", "impostor")
        .status(Status::Ok);

    let elsewhere = SpanContext {
        trace_id: "0af7651916cd43dd8448eb211c80319c".into(),
        span_id: "b7ad6b7169203331".into(),
        sampled: true,
    };
    let inner = Span::start("inner", SpanKind::Client);
    inner
        .event("cache.miss", &[("attempt", 1.into())])
        .link(&elsewhere, &[("reason", "batch".into())])
        .fail("inner broke");
    log(Level::Warn, "inside inner", &[("rows", 3.into())]);

    // `inner` is still current, so this shows that a named parent wins.
    outer.child("sibling", SpanKind::Producer).end();

    BTreeMap::from([("trace_id", call.trace_id), ("span_id", call.span_id)])
}

/// Counts characters in a span named `measure`, made by the `tracing` crate.
#[tool]
fn bridged(
    /// Becomes a field of the span.
    text: &str,
) -> usize {
    measure(text, 7)
}

#[tracing::instrument]
fn measure(text: &str, attempt: u32) -> usize {
    let characters = text.chars().count();
    tracing::info!(characters, "measured");
    characters
}

/// Ends the span `prepare`, then spins for ever inside the span `spin`.
#[tool]
fn stuck() {
    span("prepare").end();
    let _span = span("spin");
    loop {
        std::hint::spin_loop();
    }
}

/// Opens and ends spans named `flood`, and returns how many.
#[tool]
fn flood(
    /// How many.
    spans: u32,
) -> u32 {
    for index in 0..spans {
        span("flood").set("index", index);
    }
    spans
}

/// Fails with the kind `UpstreamTimeout`.
#[tool]
fn fail(
    /// The error's text.
    message: String,
) -> Result<()> {
    Err(Error::new("UpstreamTimeout", message))
}

/// Panics inside the span `doomed`.
#[tool]
fn panic(
    /// The panic's text.
    message: &str,
) {
    let _span = span("doomed");
    panic!("{message}");
}

/// Returns a chequered PNG, 64 pixels square.
#[tool(read_only)]
fn image() -> Content {
    Content::image(include_bytes!("checks.png"), "image/png")
}

/// Returns the caller's baggage, as an object.
#[tool(read_only)]
fn baggage() -> BTreeMap<String, String> {
    belljar_sdk::baggage().into_iter().collect()
}
