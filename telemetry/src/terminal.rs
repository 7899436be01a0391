//! Writing to the operator's terminal: inert text, and a stderr that never blocks.

use std::borrow::Cow;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

const WAITING_NOTICES: usize = 4096;
const FLUSH_LIMIT: Duration = Duration::from_millis(250);

/// Whether `c` is unseen, or changes how other text is shown.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}'
            | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// `text` on one line, with control and invisible characters spelled out.
pub fn inert(text: &str) -> Cow<'_, str> {
    escape(text, is_invisible)
}

/// The same, keeping line breaks and tabs.
pub fn inert_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_invisible(c) && !matches!(c, '\n' | '\t'))
}

fn escape(text: &str, unsafe_to_show: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(unsafe_to_show) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if unsafe_to_show(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

enum Message {
    Notice(String),
    Flush(SyncSender<()>),
}

static STDERR: OnceLock<SyncSender<Message>> = OnceLock::new();

/// Writes a message to stderr from another thread, and drops it if nobody drains stderr. Lines
/// after the first are indented, so that quoted text cannot pass for a message of its own.
pub fn notice(message: impl AsRef<str>) {
    let stderr = STDERR.get_or_init(|| {
        let (sender, messages) = sync_channel(WAITING_NOTICES);
        std::thread::spawn(move || {
            for message in messages {
                match message {
                    Message::Notice(line) => std::io::stderr().write_all(line.as_bytes()).ok(),
                    Message::Flush(done) => done.send(()).ok(),
                };
            }
        });
        sender
    });
    let line = inert_lines(message.as_ref().trim_end()).replace('\n', "\n  ") + "\n";
    stderr.try_send(Message::Notice(line)).ok();
}

/// Gives waiting notices a moment to be written.
pub fn flush() {
    let (done, written) = sync_channel(1);
    if STDERR.get().is_some_and(|stderr| stderr.try_send(Message::Flush(done)).is_ok()) {
        written.recv_timeout(FLUSH_LIMIT).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_hidden_characters_are_spelled_out() {
        assert_eq!(inert("é\x1b[2J\n\u{202e}"), r"é\u{1b}[2J\n\u{202e}");
        assert_eq!(inert_lines("a\r\nb"), "a\\r\nb");
    }
}
