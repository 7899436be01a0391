//! The store against a plain list of what was put into it.

use std::path::Path;
use std::time::Duration;

use belljar_telemetry::archive::{Archive, Kind};
use belljar_telemetry::now;
use belljar_telemetry::otlp::Span;
use bytes::Bytes;
use prost::Message;

use crate::{Completeness, Entry, Filter, History, Labels, MIN_SIZE, Options, Place, Reader};

type Matches<'a> = &'a dyn Fn(&Entry<&str>) -> bool;

fn history(folder: &Path) -> History {
    let (place, keep) = (Place::Folder(folder.into()), Duration::from_secs(3600));
    History::new(Options { place, folder: "tools".into(), size: MIN_SIZE, keep })
}

fn read(folder: &Path) -> Reader {
    let reader = Reader::open(&[Place::Folder(folder.into())]);
    assert_eq!(reader.unreadable, [""; 0]);
    reader
}

/// The same every time, and with no pattern to compress.
fn scrambled(number: u64) -> u64 {
    let mixed = (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn call(number: u64, started: u64) -> Entry<&'static str> {
    let pick = |salt, choices: &[&'static str]| {
        choices[(scrambled(number * 8 + salt) >> 32) as usize % choices.len()]
    };
    let labels = Labels {
        method: pick(0, &["tools/call", "tools/call", "ping"]),
        tool: pick(1, &["a", "b", "c"]),
        caller: pick(2, &["", "bob"]),
        outcome: pick(3, &["ok", "timeout", "input_required"]),
        mark: pick(4, &["", "cycle"]),
        ..Labels::default()
    };
    let trace_id = (u128::from(scrambled(!number >> 1)) << 64 | 1).to_be_bytes();
    Entry { id: scrambled(number).to_be_bytes(), trace_id, started, labels, ..Entry::default() }
}

fn span(call: &Entry<&str>, padding: u64) -> Vec<u8> {
    let seed = u64::from_be_bytes(call.id) >> 1;
    let name = (0..padding / 16).map(|at| format!("{:016x}", scrambled(seed + at))).collect();
    let (trace_id, span_id) = (call.trace_id.into(), call.id.into());
    Span { trace_id, span_id, name, start_time_unix_nano: now(), ..Span::default() }.encode_to_vec()
}

#[test]
fn every_filter_pages_through_exactly_what_matches() {
    let folder = tempfile::tempdir().unwrap();
    let hosts = [history(folder.path()), history(folder.path())];
    let start = now() - 1_000_000_000;
    // Fifty calls at each instant.
    let calls: Vec<_> = (0..2000).map(|it| call(it * 2, start + it / 50 * 1_000_000)).collect();
    calls.iter().enumerate().for_each(|(at, call)| hosts[at % 2].add(call));
    hosts.iter().for_each(History::flush);

    let (text, reader) = (|it: &str| Some(it.to_owned()), read(folder.path()));
    let any = Filter::default;
    let middle = start + 20_500_000;
    let prefix = hex::encode(calls[7].id)[..1].to_owned();
    let cases: [(Filter, Matches); 8] = [
        (any(), &|_| true),
        (Filter { tool: text("b"), caller: text("bob"), ..any() }, &|it| {
            it.labels.tool == "b" && it.labels.caller == "bob"
        }),
        (Filter { failed: true, ..any() }, &|it| it.labels.outcome == "timeout"),
        (Filter { mark: text("cycle"), ..any() }, &|it| it.labels.mark == "cycle"),
        (Filter { since: middle, ..any() }, &|it| it.started > middle),
        (Filter { until: Some(middle), ..any() }, &|it| it.started < middle),
        (Filter { tool: text("none"), ..any() }, &|_| false),
        (Filter { id: text(&prefix), ..any() }, &|it| {
            [hex::encode(it.id), hex::encode(it.trace_id)].iter().any(|id| id.starts_with(&prefix))
        }),
    ];
    for (mut filter, matches) in cases {
        let mut found = Vec::new();
        while let page = reader.search(&filter, 97).unwrap()
            && let Some(last) = page.last()
        {
            filter.after = Some(last.position);
            found.extend(page.into_iter().map(|it| it.entry));
        }
        assert!(found.is_sorted_by(|a, b| a.started >= b.started), "{filter:?}");
        let mut found: Vec<_> = found.iter().map(|it| it.id).collect();
        let expected = calls.iter().filter(|it| it.labels.method != "ping" && matches(it));
        let mut expected: Vec<_> = expected.map(|it| it.id).collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{filter:?}");
    }
}

#[test]
fn the_files_stay_within_their_size_and_the_newest_calls_stay_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (history, resource) = (history(folder.path()), Bytes::new());
    let mut calls = Vec::new();
    for number in 0..3000 {
        let call = call(number * 2, now());
        history.add(&call);
        history.keep(Kind::Span, &resource, &call.trace_id, &span(&call, 4096));
        calls.push(call);
        if number % 40 == 39 {
            history.flush();
            let files = folder.path().read_dir().unwrap();
            let size: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
            assert!(size <= MIN_SIZE * 3 / 4, "{size} bytes after {number} calls");
        }
    }
    let reader = read(folder.path());
    let kept = reader.search(&Filter { handshakes: true, ..Filter::default() }, 3000).unwrap();
    assert!((200..1000).contains(&kept.len()), "{} are kept", kept.len());
    assert!(
        kept.iter().map(|it| it.entry.id).eq(calls.iter().rev().take(kept.len()).map(|it| it.id))
    );
    let ids: Vec<_> = kept.iter().map(|it| it.entry.trace_id).collect();
    assert!(
        reader.outlines(&ids).unwrap().iter().all(|it| it.completeness() == Completeness::Whole)
    );
    assert!(reader.trace(calls[0].trace_id).unwrap().is_none());
    assert_eq!(history.dropped(), 0);
}

#[test]
fn a_locked_store_holds_up_nobody_and_what_overflows_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    let (history, resource) = (history(folder.path()), Bytes::new());
    history.add(&call(0, now()));
    history.flush();
    let other = rusqlite::Connection::open(folder.path().join("calls.sqlite")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mebibyte = vec![0; 1 << 20];
    (0..100).for_each(|_| history.keep(Kind::Log, &resource, &[1; 16], &mebibyte));
    assert_eq!(history.dropped(), 36);
    assert!(history.trouble().unwrap().contains("faster"));
}
