//! What a tool prints becomes log records, a line each.
//!
//! Runtimes print a panic to stderr, and panic text is content. So stderr is held until the call
//! ends and it is known whether it trapped.

use std::collections::VecDeque;

use belljar_telemetry::otlp::Severity;
use belljar_telemetry::redact::clip;
use belljar_telemetry::{Log, names};

use super::{Capture, Recorder, ToolExit};

const MAX_PRINTED_BYTES: usize = 1 << 20;
/// How much of the end of stderr is kept to explain a trap.
const TAIL_BYTES: usize = 8192;
const PANIC_TEXT_CHARS: usize = 2000;
const PANIC_OPENINGS: [&str; 3] = ["panicked at", "Traceback (most recent call last)", "panic: "];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Default)]
pub(super) struct Printed {
    bytes: usize,
    unended: [Vec<u8>; 2],
    held: Vec<Log>,
    tail: VecDeque<u8>,
}

impl Recorder {
    /// False once the call has printed more than is kept.
    pub fn print(&mut self, stream: Stream, bytes: &[u8]) -> bool {
        if stream == Stream::Stderr {
            let tail = &mut self.printed.tail;
            tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        let room = MAX_PRINTED_BYTES - self.printed.bytes;
        let kept = &bytes[..bytes.len().min(room)];
        self.printed.bytes += kept.len();
        for piece in kept.split_inclusive(|byte| *byte == b'\n') {
            self.printed.unended[stream as usize].extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.end_line(stream);
            }
        }
        self.filter.admit(kept.len() == bytes.len())
    }

    fn end_line(&mut self, stream: Stream) {
        let line = std::mem::take(&mut self.printed.unended[stream as usize]);
        let line = String::from_utf8_lossy(line.trim_ascii_end());
        if line.is_empty() {
            return;
        }
        let Some(mut log) = self.new_log(Severity::Info, &line, self.current()) else { return };
        let is_stdout = matches!(stream, Stream::Stdout);
        log.set(names::LOG_IOSTREAM, if is_stdout { "stdout" } else { "stderr" });
        if is_stdout { self.emit(log) } else { self.printed.held.push(log) }
    }

    /// Returns the panic's text, if the tool trapped.
    pub(super) fn finish_printing(&mut self, ending: ToolExit) -> String {
        if self.printed.bytes == 0 {
            return String::new();
        }
        self.end_line(Stream::Stdout);
        self.end_line(Stream::Stderr);
        let mut held = std::mem::take(&mut self.printed.held);
        if self.privacy().capture < Capture::Errors {
            let panic = || held.iter().position(|log| opens_panic(log.text()));
            // A trap from a runtime that we do not know may have printed anything.
            let kept = match ending {
                ToolExit::Returned => held.len(),
                ToolExit::Interrupted => panic().unwrap_or(held.len()),
                ToolExit::Trapped => panic().unwrap_or(0),
            };
            held.truncate(kept);
        }
        held.into_iter().for_each(|log| self.emit(log));
        if ending != ToolExit::Trapped {
            return String::new();
        }
        let tail = String::from_utf8_lossy(self.printed.tail.make_contiguous());
        let start = tail.lines().position(opens_panic).unwrap_or(0);
        let lines = tail.lines().skip(start).filter(|line| !line.contains("RUST_BACKTRACE"));
        let text = lines.collect::<Vec<_>>().join("\n");
        clip(self.privacy().redactor.hide_secrets(&text).trim(), PANIC_TEXT_CHARS).into()
    }
}

fn opens_panic(line: &str) -> bool {
    PANIC_OPENINGS.iter().any(|opening| line.contains(opening))
}
