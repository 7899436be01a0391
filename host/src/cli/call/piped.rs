//! A tool's text on standard output.

use std::io::{IsTerminal, stdout};

use belljar_telemetry::terminal::inert_lines;
use serde::de::IgnoredAny;

/// A person is shown every invisible character. A program gets the text as it is, but for control
/// characters, which could still reach a terminal through `cat`.
pub fn for_stdout(text: &str) -> String {
    if stdout().is_terminal() {
        return inert_lines(text).into();
    }
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    let is_json = text.contains(is_unsafe) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) => shown.push(c),
            // In JSON, a bare carriage return can only be white space, and the rest only text.
            '\r' if is_json => {}
            _ if is_json => shown += &format!("\\u{:04x}", u32::from(c)),
            _ => shown.extend(c.escape_default()),
        }
    }
    shown
}
