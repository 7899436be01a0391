//! The JSON Schemas that tools give for themselves: accepting them, and checking values.

mod adapt;
mod budget;
mod compatibility;
mod cost;
mod difference;
mod explain;
mod matching;
mod mend;
mod mismatch;
mod pattern;
mod subschemas;
#[cfg(test)]
mod tests;

use jsonschema::{PatternOptions, Validator};
use serde_json::{Map, Value};

pub use self::adapt::adapt_arguments;
pub use self::budget::SchemaBudget;
pub use self::compatibility::incompatibility;
use self::cost::Cost;
pub use self::difference::{Difference, Leaves, differences, leaves};
use self::matching::Patterns;
pub use self::mend::for_clients as mend_for_clients;
pub use self::mismatch::{Mismatch, listed};
use self::mismatch::{clipped, shown};

/// The largest schema, whether given or derived.
pub const MAX_SCHEMA_BYTES: usize = 256 << 10;
/// The longest argument name that model providers take.
pub const MAX_NAME_LENGTH: usize = 64;
/// Up to here, a float stands for exactly one integer.
pub const MAX_EXACT_INTEGER: i64 = (1 << 53) - 1;

/// Levels of JSON. Common parsers stop at 128, and a tool list adds some of its own.
const MAX_DEPTH: usize = 64;
/// How much text weighs as much as one value.
const BYTES_PER_STEP: usize = 64;

/// A schema that clients will take, with its validator.
pub struct Schema {
    json: Map<String, Value>,
    validator: Validator,
    cost: Cost,
    patterns: Patterns,
}

impl Schema {
    /// Mends what clients would refuse, where that keeps the meaning; otherwise says what is wrong.
    pub fn accept(text: &str, budget: &mut SchemaBudget) -> Result<Self, String> {
        if text.len() > MAX_SCHEMA_BYTES {
            let (size, limit) = (text.len().div_ceil(1 << 10), MAX_SCHEMA_BYTES >> 10);
            return Err(format!("it is {size} KiB, over the limit of {limit} KiB"));
        }
        budget.spend_text(text.len())?;
        let given: Value =
            serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        if depth(&given) > MAX_DEPTH {
            return Err(format!("it nests deeper than the limit of {MAX_DEPTH} levels"));
        }
        let json = mend::for_clients(given)?;
        let root = Value::Object(json.clone());
        let (cost, patterns) = cost::estimate(&root, budget)?;
        Ok(Self { json, validator: compile(&root, patterns.clone())?, cost, patterns })
    }

    /// The schema to publish.
    pub fn json(&self) -> &Map<String, Value> {
        &self.json
    }

    /// Whether even a small value can take a second to check.
    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Turns each `3.0` into `3`, then says which field is wrong, if any, and what was expected.
    pub fn check(&self, value: &mut Value) -> Result<(), String> {
        let weight = normalise(value);
        if !self.cost.can_check(weight, || depth(value)) {
            return Err(
                "the value is too large or deep to check against a schema this complex".into()
            );
        }
        let value = &*value;
        match self.patterns.in_time(value, 1, || self.validator.is_valid(value)) {
            Some(true) => return Ok(()),
            Some(false) => {}
            None => {
                return Err(
                    "the value has too much text to check against the schema's patterns".into()
                );
            }
        }
        let depth = depth(value);
        let explain = || {
            self.patterns.in_time(value, self.cost.routes(depth), || self.validator.validate(value))
        };
        let Some(checked) = self.cost.can_explain(weight, depth).then(explain).flatten() else {
            return Err("the value does not fit the schema, and is too large to say where".into());
        };
        checked.map_err(|error| explain::mismatch(&self.json, &error).to_string())
    }
}

/// The integer that a number such as `3.0` is, unless parsing may have rounded it.
pub fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER as f64).then_some(number as i64)
}

fn compile(root: &Value, patterns: Patterns) -> Result<Validator, String> {
    let for_keys = PatternOptions::fancy_regex()
        .backtrack_limit(pattern::MAX_BACKTRACKS)
        .size_limit(pattern::MAX_COMPILED_BYTES)
        .dfa_size_limit(pattern::MAX_TABLE_BYTES);
    // Older drafts assert `format` and newer ones do not. Here it is always a hint.
    let options = jsonschema::options().offline().should_validate_formats(false);
    let options = options.with_keyword("pattern", move |_, source, _| Ok(patterns.keyword(source)));
    options.with_pattern_options(for_keys).build(root).map_err(|error| {
        let place = clipped(error.instance_path().as_str());
        let problem = clipped(&error.masked_with(shown(error.instance())).to_string());
        format!("it is not valid JSON Schema at `#{place}`: {problem}")
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Makes integers of whole floats, and returns the value's weight in steps.
fn normalise(value: &mut Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter_mut().map(normalise).sum(),
        Value::Object(members) => members
            .iter_mut()
            .map(|(key, value)| key.len() / BYTES_PER_STEP + normalise(value))
            .sum(),
        Value::String(text) => text.len() / BYTES_PER_STEP,
        Value::Number(number) if number.is_f64() => {
            if let Some(integer) = number.as_f64().and_then(whole) {
                *number = integer.into();
            }
            0
        }
        _ => 0,
    }
}
