use belljar_sdk::testing::TestHost;
use belljar_sdk::{Error, Level, Result, SpanKind, Status, Value, log, span};

#[test]
fn guards_nest_and_end_when_dropped() {
    let host = TestHost::new();
    let outer = span("outer");
    {
        let inner = span("inner");
        inner.set("rows", u64::MAX).event("miss", &[]).link(&outer.context(), &[]).fail("broke");
        log(Level::Warn, "odd", &[("n", 1.into())]);
        outer.child("sibling", SpanKind::Client).end();
    }
    assert_eq!(belljar_sdk::current_context(), outer.context());

    let inner = host.span("inner");
    assert_eq!(inner.parent.as_deref(), Some("outer"));
    assert_eq!(inner.attributes["rows"], Value::Integer(i64::MAX));
    assert_eq!((inner.events[0].0.as_str(), &inner.links[0].0), ("miss", &outer.context()));
    assert_eq!(inner.status, Status::Error("broke".into()));
    assert!(inner.ended && !host.span("outer").ended);
    assert_eq!(host.span("sibling").parent.as_deref(), Some("outer"));
    assert_eq!(host.logs()[0].span.as_deref(), Some("inner"));
}

#[tracing::instrument(ret, err, fields(rows))]
fn look_up(user: &str, limit: u32) -> Result<String> {
    tracing::Span::current().record("rows", 2);
    tracing::trace!("too fine to keep");
    tracing::warn!(table = "users", "slow");
    if limit == 0 { Err(Error::new("Empty", format!("no {user}"))) } else { Ok(user.to_owned()) }
}

#[test]
fn instrumented_text_counts_as_content() {
    let host = TestHost::new();
    let _outer = span("outer");
    look_up("ada", 5).unwrap();

    let span = host.span("look_up");
    assert!(span.ended);
    assert_eq!(span.parent.as_deref(), Some("outer"));
    assert_eq!(span.attributes["user"], Value::content("ada"));
    assert_eq!((&span.attributes["limit"], &span.attributes["rows"]), (&5.into(), &2.into()));

    let [slow, returned] = &host.logs()[..] else { panic!("{:?}", host.logs()) };
    assert_eq!((slow.level, slow.message.as_str()), (Level::Warn, "slow"));
    assert_eq!(slow.attributes["table"], "users".into());
    assert_eq!(returned.attributes["return"], Value::content("\"ada\""));
    assert!(!returned.message.contains("ada"));
}

#[test]
fn an_instrumented_error_fails_its_span() {
    let host = TestHost::new();
    look_up("ada", 0).unwrap_err();
    assert_eq!(host.span("look_up").status, Status::Error("no ada".into()));
    assert_eq!(host.logs()[1].attributes["error"], Value::content("no ada"));
}

#[test]
fn a_bridged_span_ends_with_its_last_handle() {
    let host = TestHost::new();
    let first = tracing::info_span!("first");
    let second = tracing::info_span!("second");
    tracing::info_span!(parent: &first, "third").follows_from(&second);
    let third = host.span("third");
    assert_eq!((third.parent.as_deref(), third.links.len()), (Some("first"), 1));

    let copy = first.clone();
    drop(first);
    assert!(!host.span("first").ended);
    drop(copy);
    assert!(host.span("first").ended);
}
