//! The patterns of one schema, and the time that one check may spend on them all.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jsonschema::{Keyword, ValidationError};
use serde_json::{Map, Value};

use super::budget::SchemaBudget;
use super::mismatch::{clipped, shown};
use super::pattern::Pattern;

const MAX_PATTERNS: usize = 64;
const MAX_TIME: Duration = Duration::from_secs(1);

thread_local! {
    /// When the check on this thread must end; `None` once it has given up. The validator passes
    /// no state to a keyword.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

#[derive(Clone, Default)]
pub struct Patterns {
    compiled: HashMap<String, Arc<Pattern>>,
    /// One for each use under `patternProperties`.
    for_keys: Vec<Arc<Pattern>>,
}

impl Patterns {
    /// Compiles the patterns that are directly in `schema`.
    pub fn add(
        &mut self,
        schema: &Map<String, Value>,
        budget: &mut SchemaBudget,
    ) -> Result<(), String> {
        if let Some(Value::String(source)) = schema.get("pattern") {
            self.compile(source, budget)?;
        }
        let for_keys = schema.get("patternProperties").and_then(Value::as_object);
        for source in for_keys.into_iter().flat_map(Map::keys) {
            let pattern = self.compile(source, budget)?;
            self.for_keys.push(pattern);
        }
        Ok(())
    }

    fn compile(&mut self, source: &str, budget: &mut SchemaBudget) -> Result<Arc<Pattern>, String> {
        if !self.compiled.contains_key(source) {
            if self.compiled.len() == MAX_PATTERNS {
                return Err(format!("it has more than the limit of {MAX_PATTERNS} patterns"));
            }
            self.compiled.insert(source.into(), Pattern::new(source, budget)?.into());
        }
        Ok(self.compiled[source].clone())
    }

    pub fn is_empty(&self) -> bool {
        self.compiled.is_empty()
    }

    /// What stands in for the validator's own `pattern`, which nothing could stop.
    pub fn keyword(&self, source: &Value) -> Box<dyn for<'i> Keyword<'i>> {
        let source = source.as_str().unwrap_or_default();
        Box::new(Timed { source: clipped(source), pattern: self.compiled.get(source).cloned() })
    }

    /// Runs `check`, which reaches each part of `value` by at most `routes` ways. `None` if its
    /// patterns took too long.
    pub fn in_time<T>(&self, value: &Value, routes: usize, check: impl FnOnce() -> T) -> Option<T> {
        if self.is_empty() {
            return Some(check());
        }
        DEADLINE.set(Some(Instant::now() + MAX_TIME));
        // The validator matches keys by itself, so the most that it could do is tried first.
        if !self.for_keys.is_empty() {
            (0..routes).try_for_each(|_| self.try_keys(value))?;
        }
        let verdict = check();
        DEADLINE.take().map(|_| verdict)
    }

    fn try_keys(&self, value: &Value) -> Option<()> {
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.try_keys(item)),
            Value::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.for_keys.iter().try_for_each(|pattern| matches(pattern, key).map(drop))?;
                self.try_keys(member)
            }),
            _ => Some(()),
        }
    }
}

fn matches(pattern: &Pattern, text: &str) -> Option<bool> {
    let deadline = DEADLINE.take().filter(|deadline| Instant::now() < *deadline)?;
    let verdict = pattern.matches(text)?;
    DEADLINE.set(Some(deadline));
    Some(verdict)
}

struct Timed {
    source: String,
    /// Missing only in a definition that nothing uses.
    pattern: Option<Arc<Pattern>>,
}

impl<'i> Keyword<'i> for Timed {
    fn is_valid(&self, value: &'i Value) -> bool {
        let both = self.pattern.as_ref().zip(value.as_str());
        both.is_none_or(|(pattern, text)| matches(pattern, text) == Some(true))
    }

    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            return Ok(());
        }
        Err(ValidationError::custom(format!("{} does not match `{}`", shown(value), self.source)))
    }
}
