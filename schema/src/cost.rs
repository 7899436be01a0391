//! Bounds the work that a schema can cause. Validation runs in the host, outside a tool's limits.

use std::collections::HashMap;
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::budget::SchemaBudget;
use super::matching::Patterns;
use super::mismatch::clipped;
use super::subschemas::{self, Target};

/// Subschemas, and their nesting, once each `$ref` is replaced by what it names.
const MAX_EXPANDED_SUBSCHEMAS: usize = 20_000;
const MAX_EXPANDED_DEPTH: usize = 96;

/// How many entries of an `enum` or a `required` take one step.
const ENTRIES_PER_STEP: usize = 8;

/// Checking cannot be interrupted, so it must be short.
const MAX_CHECKING_STEPS: usize = 20_000_000;
/// Lower, because each of these steps may allocate an error.
const MAX_EXPLAINING_STEPS: usize = 500_000;
/// The validator recurses once for each subschema that it is inside, on the caller's stack.
const MAX_NESTING: usize = 512;

/// The most that a schema can spend on one part of a value.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    steps: usize,
    /// In how many ways the part can lead back into a recursive type.
    recursions: usize,
    /// The longest chain of subschemas, up to where it recurs.
    nesting: usize,
    has_choices: bool,
}

impl Cost {
    /// The validator remembers its verdicts, so recursion does not multiply this work.
    pub fn can_check(self, weight: usize, depth: impl FnOnce() -> usize) -> bool {
        self.steps.saturating_mul(weight) <= MAX_CHECKING_STEPS
            && (self.recursions == 0 || self.nesting * depth() <= MAX_NESTING)
    }

    pub fn can_explain(self, weight: usize, depth: usize) -> bool {
        let steps = self.steps.saturating_mul(weight).saturating_mul(self.routes(depth));
        !self.has_choices || steps <= MAX_EXPLAINING_STEPS
    }

    /// Under a failed `anyOf` or `oneOf`, the validator gathers every error along every route.
    pub fn routes(self, depth: usize) -> usize {
        if self.has_choices { self.recursions.max(1).saturating_pow(depth as u32) } else { 1 }
    }

    fn combine(self, other: Self, by: fn(usize, usize) -> usize) -> Self {
        Self {
            steps: by(self.steps, other.steps),
            recursions: by(self.recursions, other.recursions),
            nesting: self.nesting.max(other.nesting),
            has_choices: self.has_choices || other.has_choices,
        }
    }
}

/// Also refuses references that are remote, broken or endless.
pub fn estimate(root: &Value, budget: &mut SchemaBudget) -> Result<(Cost, Patterns), String> {
    let mut walk = Walk {
        root,
        anchors: HashMap::new(),
        budget,
        patterns: Patterns::default(),
        open: Vec::new(),
        visits: 0,
    };
    let everything = subschemas::all(root);
    for &schema in &everything {
        if let Some(anchor) = schema["$anchor"].as_str()
            && walk.anchors.insert(anchor, schema).is_some()
        {
            return Err(format!("it has the `$anchor` {:?} twice", clipped(anchor)));
        }
    }
    // Clients also read definitions that nothing uses.
    for schema in everything.into_iter().filter_map(Value::as_object) {
        walk.referent(schema)?;
    }
    Ok((walk.cost(root, 0)?, walk.patterns))
}

struct Walk<'a> {
    root: &'a Value,
    anchors: HashMap<&'a str, &'a Value>,
    budget: &'a mut SchemaBudget,
    patterns: Patterns,
    /// The schemas being walked, each with how deep in the value it applies.
    open: Vec<(&'a Value, usize)>,
    visits: usize,
}

impl<'a> Walk<'a> {
    fn cost(&mut self, value: &'a Value, level: usize) -> Result<Cost, String> {
        self.budget.spend_subschema()?;
        self.visits += 1;
        if self.visits > MAX_EXPANDED_SUBSCHEMAS || self.open.len() > MAX_EXPANDED_DEPTH {
            return Err(format!(
                "with each `$ref` expanded, it is over the limit of {MAX_EXPANDED_SUBSCHEMAS} \
                 subschemas, {MAX_EXPANDED_DEPTH} deep"
            ));
        }
        let Some(schema) = value.as_object() else { return Ok(Cost::default()) };
        match self.open.iter().find(|(open, ..)| ptr::eq(*open, value)) {
            Some(&(_, opened_at)) if opened_at == level => {
                return Err("a `$ref` leads back to itself without end".into());
            }
            // A recursive type, whose steps are already being counted.
            Some(_) => return Ok(Cost { recursions: 1, ..Cost::default() }),
            None => self.open.push((value, level)),
        }
        self.patterns.add(schema, self.budget)?;
        let referent = self.referent(schema)?.map(|referent| (Target::Same, referent));
        let (mut total, mut dearest_part) = (own_cost(schema, self.open.len()), Cost::default());
        for (target, child) in subschemas::children(schema).into_iter().chain(referent) {
            let (sum, by, level): (_, fn(usize, usize) -> usize, _) = match target {
                Target::Same => (&mut total, usize::saturating_add, level),
                Target::AnyPart => (&mut total, usize::saturating_add, level + 1),
                Target::OnePart => (&mut dearest_part, usize::max, level + 1),
                Target::Nothing => continue,
            };
            *sum = sum.combine(self.cost(child, level)?, by);
        }
        self.open.pop();
        Ok(total.combine(dearest_part, usize::saturating_add))
    }

    /// What this schema's `$ref` names, if it has one.
    fn referent(&self, schema: &Map<String, Value>) -> Result<Option<&'a Value>, String> {
        // These change what a reference means as validation goes, so its cost cannot be known.
        let is_root = self.root.as_object().is_some_and(|root| ptr::eq(root, schema));
        let id = if subschemas::draft(&self.root["$schema"]) == Some(4) { "id" } else { "$id" };
        let dynamic = ["$dynamicRef", "$recursiveRef"].into_iter().chain((!is_root).then_some(id));
        for keyword in dynamic {
            if schema.contains_key(keyword) {
                return Err(format!("it uses `{keyword}`; use `$defs` and a plain `$ref` instead"));
            }
        }
        let Some(reference) = schema.get("$ref").and_then(Value::as_str) else { return Ok(None) };
        let refusal = |problem| format!("the `$ref` {:?} {problem}", clipped(reference));
        let Some(fragment) = reference.strip_prefix('#') else {
            return Err(refusal("is remote, and is never fetched; put its target under `$defs`"));
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = self.root.pointer(&fragment).or(self.anchors.get(&*fragment).copied());
        found.map(Some).ok_or_else(|| refusal("names nothing in the schema"))
    }
}

fn own_cost(schema: &Map<String, Value>, nesting: usize) -> Cost {
    let entries: usize = schema.values().filter_map(Value::as_array).map(Vec::len).sum();
    Cost {
        steps: 1 + entries / ENTRIES_PER_STEP,
        recursions: 0,
        nesting,
        has_choices: schema.contains_key("anyOf") || schema.contains_key("oneOf"),
    }
}
