//! Showing a reply on stdout while it is written, with no secret and no power over the terminal.

use std::io::Write;

use belljar_telemetry::redact::Redactor;
use belljar_telemetry::terminal::{self, inert_lines};

/// Languages without spaces break at any character, and tokens are ASCII.
fn is_break(c: char) -> bool {
    c.is_whitespace() || !c.is_ascii()
}

/// How many of the last words must wait, since they could be the start of one of `secrets`.
pub fn words_to_hold(secrets: &[String]) -> usize {
    secrets.iter().map(|secret| secret.matches(is_break).count()).max().unwrap_or(0) + 1
}

pub struct Echo<'a> {
    redactor: &'a Redactor,
    words_held: usize,
    heard: String,
    shown: String,
}

impl<'a> Echo<'a> {
    pub fn new(redactor: &'a Redactor, words_held: usize) -> Self {
        Self { redactor, words_held, heard: String::new(), shown: String::new() }
    }

    pub fn hear(&mut self, text: &str) {
        self.heard += text;
        if text.contains(is_break) {
            let safe = self.redactor.redact(self.heard.trim_start());
            let end = safe.rmatch_indices(is_break).nth(self.words_held - 1);
            self.show(&safe[..end.map_or(0, |(at, _)| at)]);
        }
    }

    /// Shows the rest. False if there was no text.
    pub fn finish(mut self) -> bool {
        let safe = self.redactor.redact(self.heard.trim());
        if !safe.is_empty() {
            self.show(&(safe + "\n"));
        }
        !self.shown.is_empty()
    }

    fn show(&mut self, text: &str) {
        // Redaction may take in a word that is already shown, as it does `Bearer`.
        let same = text.chars().zip(self.shown.chars()).take_while(|(new, old)| new == old);
        let news = &text[same.map(|(c, _)| c.len_utf8()).sum::<usize>()..];
        if news.is_empty() {
            return;
        }
        let gap = if self.shown.is_empty() { "\n" } else { "" };
        terminal::flush();
        let mut stdout = std::io::stdout();
        write!(stdout, "{gap}{}", inert_lines(news)).and_then(|()| stdout.flush()).ok();
        self.shown = text.into();
    }
}
