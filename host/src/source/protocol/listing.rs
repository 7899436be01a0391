//! All that a server lists, as it gave it, and what of that can be offered.

use std::sync::Arc;

use belljar_schema::{Schema, SchemaBudget};
use belljar_telemetry::redact::clip;
use rmcp::model::{ErrorData, ResourceTemplate, Tool};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::replies::parse;
use super::{Connection, request};
use crate::sandbox::Environment;
use crate::source::{Description, MAX_OFFERS, OwnTool, Pattern, Skipped, weight};

/// Of all the lists together.
pub(super) const MAX_BYTES: usize = 16 << 20;
/// The least that a value counts for.
const BYTES_PER_VALUE: usize = 24;
/// Of one list.
const MAX_PAGES: usize = 200;
const NAME_CHARS: usize = 256;
const INSTRUCTION_CHARS: usize = 16_384;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub instructions: Option<String>,
    pub capabilities: Map<String, Value>,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
}

impl Listing {
    /// `hello` is the server's result for `initialize`. The inner error is its own, for its tools:
    /// many servers declare other lists and fail them, which then count as empty.
    pub async fn fetch<C: Connection>(
        connection: &mut C,
        environment: &Environment,
        hello: &str,
    ) -> Result<Result<Self, ErrorData>, C::Error> {
        match within(hello, &mut { MAX_BYTES }) {
            Ok(Self { instructions, capabilities, .. }) => {
                Self { instructions, capabilities, ..Self::default() }
                    .fill(connection, environment)
                    .await
            }
            Err(error) => Ok(Err(error)),
        }
    }

    /// Fetches each list that its capabilities name.
    pub(super) async fn fill<C: Connection>(
        self,
        connection: &mut C,
        environment: &Environment,
    ) -> Result<Result<Self, ErrorData>, C::Error> {
        let (mut listing, mut room) = (self, MAX_BYTES);
        for (capability, method, key, items) in [
            ("tools", "tools/list", "tools", &mut listing.tools),
            ("prompts", "prompts/list", "prompts", &mut listing.prompts),
            ("resources", "resources/list", "resources", &mut listing.resources),
            ("resources", "resources/templates/list", "resourceTemplates", &mut listing.templates),
        ] {
            let mut next = listing.capabilities.contains_key(capability).then(|| json!({}));
            for number in 0.. {
                let Some(params) = next.take() else { break };
                if number == MAX_PAGES && key != "tools" {
                    break;
                } else if number == MAX_PAGES {
                    let endless =
                        format!("its list of tools has not ended after {MAX_PAGES} pages");
                    return Ok(Err(failure(endless)));
                }
                let reply = request(connection, environment, method, params).await?;
                let mut page: Map<_, _> = match reply.and_then(|it| within(&it, &mut room)) {
                    Ok(page) => page,
                    Err(error) if key == "tools" => return Ok(Err(error)),
                    Err(_) => break,
                };
                if let Some(Value::Array(more)) = page.remove(key) {
                    items.extend(more);
                }
                let cursor = page.get("nextCursor").and_then(Value::as_str);
                next = cursor.filter(|it| !it.is_empty()).map(|it| json!({"cursor": it}));
            }
        }
        let lists = [&listing.tools, &listing.prompts, &listing.resources, &listing.templates];
        Ok(match lists.iter().map(|it| it.len()).sum::<usize>() {
            ..=MAX_OFFERS => Ok(listing),
            _ => Err(failure(format!("it offers over the limit of {MAX_OFFERS} tools"))),
        })
    }

    pub fn describe(self, digest: String) -> Description {
        let (mut skipped, mut budget) = (Vec::new(), SchemaBudget::default());
        let tools = usable(self.tools, &mut skipped, |it| tool(it, &mut budget));
        Description {
            digest,
            instructions: self.instructions.map(|it| clip(&it, INSTRUCTION_CHARS).into()),
            tools,
            prompts: usable(self.prompts, &mut skipped, typed),
            resources: usable(self.resources, &mut skipped, typed),
            templates: usable(self.templates, &mut skipped, |it| template(it, &mut budget)),
            skipped,
            talks_to_client: true,
            keeps_spelling: true,
            ..Description::default()
        }
    }
}

fn within<T: DeserializeOwned>(json: &str, room: &mut usize) -> Result<T, ErrorData> {
    // Each value costs far more once it is parsed than a short one does as text.
    let size = json.len().max(weight::count_values(json.as_bytes()) * BYTES_PER_VALUE);
    if size > *room {
        return Err(failure(format!("its lists are over the limit of {} MiB", MAX_BYTES >> 20)));
    }
    *room -= size;
    parse(json).map_err(|error| failure(format!("its reply is not valid MCP: {error}")))
}

fn failure(message: String) -> ErrorData {
    ErrorData::internal_error(message, None)
}

/// One bad entry costs only itself.
fn usable<T>(
    entries: Vec<Value>,
    skipped: &mut Vec<Skipped>,
    mut accept: impl FnMut(Value) -> Result<T, String>,
) -> Vec<T> {
    let accepted = entries.into_iter().filter_map(|entry| {
        let name = clip(entry["name"].as_str().unwrap_or_default(), NAME_CHARS).into();
        accept(entry).map_err(|reason| skipped.push(Skipped { name, reason })).ok()
    });
    accepted.collect()
}

fn typed<T: DeserializeOwned>(entry: Value) -> Result<T, String> {
    serde_json::from_value(entry).map_err(|error| format!("it is not valid MCP: {error}"))
}

fn tool(entry: Value, budget: &mut SchemaBudget) -> Result<OwnTool, String> {
    let mut listing: Tool = typed(entry)?;
    let mut accept = |schema: &Map<String, Value>| {
        Schema::accept(&json!(schema).to_string(), budget).map(|it| Arc::new(it.json().clone()))
    };
    listing.input_schema = accept(&listing.input_schema)
        .map_err(|why| format!("its input schema is refused: {why}"))?;
    // A client that cannot compile this refuses the whole list, and the tool works without it.
    listing.output_schema = listing.output_schema.and_then(|schema| accept(&schema).ok());
    Ok(OwnTool { listing, interface: None })
}

fn template(
    entry: Value,
    budget: &mut SchemaBudget,
) -> Result<(ResourceTemplate, Arc<Pattern>), String> {
    let listing: ResourceTemplate = typed(entry)?;
    let pattern = Pattern::new(&listing.uri_template, budget)?;
    Ok((listing, pattern.into()))
}
