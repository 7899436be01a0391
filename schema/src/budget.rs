//! What all of one component's schemas may take of the host, which compiles and keeps them.

const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_SUBSCHEMAS: usize = 1_000_000;
const MAX_PATTERN_BYTES: usize = 32 << 20;
/// What the least of patterns keeps, with the tables that it grows in use.
const BYTES_PER_PATTERN: usize = 32 << 10;

/// What has been spent. A schema that is refused later on has cost work, and still counts.
#[derive(Default)]
pub struct SchemaBudget {
    text: usize,
    subschemas: usize,
    patterns: usize,
}

impl SchemaBudget {
    pub(super) fn spend_text(&mut self, bytes: usize) -> Result<(), String> {
        spend(&mut self.text, bytes, MAX_TEXT_BYTES)
            .ok_or_else(|| over(&format!("{} MiB of schemas", MAX_TEXT_BYTES >> 20)))
    }

    pub(super) fn spend_subschema(&mut self) -> Result<(), String> {
        spend(&mut self.subschemas, 1, MAX_SUBSCHEMAS)
            .ok_or_else(|| over(&format!("{MAX_SUBSCHEMAS} subschemas, with each `$ref` expanded")))
    }

    pub fn spend_pattern(&mut self, compiled_bytes: usize) -> Result<(), String> {
        let bytes = compiled_bytes.saturating_add(BYTES_PER_PATTERN);
        spend(&mut self.patterns, bytes, MAX_PATTERN_BYTES)
            .ok_or_else(|| over(&format!("{} MiB of compiled patterns", MAX_PATTERN_BYTES >> 20)))
    }
}

fn spend(spent: &mut usize, more: usize, limit: usize) -> Option<()> {
    *spent = spent.checked_add(more).filter(|total| *total <= limit)?;
    Some(())
}

fn over(limit: &str) -> String {
    format!("it takes the component over its total of {limit}; simplify or split the component")
}
