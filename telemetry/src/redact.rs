//! Keeping secrets out of exported text.

mod clip_json;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub const REDACTED: &str = "[redacted]";
/// How much of an argument, result or error is exported when capture is on.
pub const CONTENT_CHARS: usize = 1000;
/// Redacting anything shorter would garble ordinary text, and give the secret away by doing so.
const MIN_SECRET: usize = 4;

static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?i-u:\bbearer [a-z0-9._~+/=-]{16,})",
        r"(?i-u:authorization[[:punct:] ]{1,4}basic [a-z0-9+/=]{8,})",
        r"(?-u:\b)(?:sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[A-Za-z0-9_-]{16,}",
        r"(?-u:\b)A[KS]IA[A-Z0-9]{16}",
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
});

/// Removes known secrets, and anything shaped like a common token.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that a secret that contains another goes whole.
    secrets: Vec<String>,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut all = Vec::new();
        for secret in secrets {
            // Printed text is exported by line, and arguments and results as JSON.
            all.extend(secret.lines().map(|line| line.trim().to_owned()));
            let quoted = serde_json::Value::from(secret).to_string();
            all.push(quoted[1..quoted.len() - 1].to_owned());
        }
        all.retain(|secret| secret.len() >= MIN_SECRET);
        all.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        all.dedup();
        Self { secrets: all }
    }

    /// Removes the known secrets alone.
    pub fn hide_secrets<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.iter().fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret) { text.replace(secret, REDACTED).into() } else { text }
        })
    }

    pub fn redact(&self, text: &str) -> String {
        let text = self.hide_secrets(text);
        // No token is this short, so most names never compile the patterns.
        if text.len() < 19 { text.into() } else { TOKENS.replace_all(&text, REDACTED).into() }
    }

    /// Captured content: redacted first, so that the cut cannot leave half a secret. JSON stays whole.
    pub fn content(&self, text: &str) -> String {
        let text = self.redact(text);
        let is_long = text.chars().nth(CONTENT_CHARS).is_some();
        let json = is_long.then(|| clip_json::clip_json(&text, CONTENT_CHARS)).flatten();
        json.unwrap_or_else(|| clip(&text, CONTENT_CHARS).into())
    }
}

/// At most `chars` characters, the last being `…` if any were cut.
pub fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    let mut tail = text.char_indices().skip(chars.saturating_sub(1));
    match (tail.next(), tail.next()) {
        (Some((end, _)), Some(_)) => format!("{}…", &text[..end]).into(),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_token_shapes_go_and_prose_stays() {
        let redactor = Redactor::new(["hunter\"2".to_owned()]);
        let text =
            r#"hunter"2 {"k":"hunter\"2"} ghp_0123456789abcdefghij, a task-management-dashboard"#;
        let expected = r#"[redacted] {"k":"[redacted]"} [redacted], a task-management-dashboard"#;
        assert_eq!(redactor.redact(text), expected);
    }

    #[test]
    fn content_is_clipped_after_redaction() {
        let redactor = Redactor::new(["straddling-secret".to_owned()]);
        let content = redactor.content(&format!("{}straddling-secret", "é".repeat(992)));
        assert_eq!(content.chars().count(), CONTENT_CHARS);
        assert!(!content.contains("strad"));
    }
}
