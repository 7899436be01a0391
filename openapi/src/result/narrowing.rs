//! Bringing a response's text down to what was selected, and within the budget.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{BYTES_PER_TOKEN, Budget, filter, outline};
use crate::clipped;

#[derive(Clone, Serialize, Deserialize)]
pub struct Narrowing {
    /// A jq filter.
    pub select: Option<String>,
    pub budget: Budget,
    /// Whether the request changed something, and so must not be made twice.
    pub is_write: bool,
}

impl Narrowing {
    pub fn is_needed(&self, text: &str) -> bool {
        self.select.is_some() || text.len() > self.budget.bytes()
    }

    /// An error is the filter's. It takes as much time and memory as the filter and the text ask.
    pub fn run(&self, text: &str) -> Result<String, String> {
        let selected = self.select.as_ref().map(|code| filter::apply(code, text)).transpose()?;
        let text = selected.as_deref().unwrap_or(text);
        if text.len() <= self.budget.bytes() {
            return Ok(text.into());
        }
        let Ok(value) = serde_json::from_str::<Value>(text) else { return Ok(self.start_of(text)) };
        // Indentation may be all that is too much.
        if let Ok(compact) = filter::apply(".", text)
            && compact.len() <= self.budget.bytes()
        {
            return Ok(compact);
        }
        let room = self.budget.bytes();
        let summary = json!({
            "too_large": self.too_large(text),
            "shape": outline::shape(&value, room / 5),
            "start": outline::start(&value, room / 2),
            "advice": self.advice(&outline::example_filter(&value)),
        });
        Ok(summary.to_string())
    }

    /// For when even [`Narrowing::run`] is too much work. It never shows JSON that is cut.
    pub fn size_of(&self, text: &str) -> String {
        json!({"too_large": self.too_large(text), "advice": self.advice(".[:10]")}).to_string()
    }

    fn start_of(&self, text: &str) -> String {
        let start = clipped(text, self.budget.bytes() / 3);
        let whole_lines = start.rsplit_once('\n').map_or(&*start, |(lines, _)| lines);
        let summary = json!({
            "too_large": self.too_large(text),
            "shape": format!("text of {} lines", text.lines().count()),
            "start": outline::start(&whole_lines.into(), self.budget.bytes() * 3 / 4),
            "advice": self.advice(r#"split("\n")[-50:]"#),
        });
        summary.to_string()
    }

    fn too_large(&self, text: &str) -> String {
        let (tokens, budget) = (text.len() / BYTES_PER_TOKEN, self.budget.0);
        format!(
            "The result is about {tokens} tokens, over the budget of {budget}. This is an outline."
        )
    }

    fn advice(&self, example: &str) -> String {
        match self.is_write {
            true => "The request succeeded, and must not be repeated. To see more of what it \
                changed, use a tool that reads."
                .into(),
            false => format!(
                "Call again with a `select` that keeps less, such as `{example}`, or with the \
                 API's own arguments for filtering and paging."
            ),
        }
    }
}
