//! Calling a tool, through either ABI.

use std::sync::Arc;

use belljar_schema::{Schema, SchemaBudget};
use futures::FutureExt;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use serde_json::{Map, Value};
use wasmtime::Store;
use wasmtime::component::Instance;
use wasmtime::error::Context;

use super::plain::{Arguments, Function, Returned};
use super::{Guest, content};
use crate::sandbox::bindings::tools;
use crate::sandbox::{State, Work};
use crate::source::{Answer, Fault, OwnTool, object_size, weight};

/// One tool of a guest.
pub enum Callable {
    Plain(Arc<Function>),
    Described(Arc<Described>),
}

pub struct Described {
    name: String,
    input: Schema,
    output: Option<Schema>,
}

impl Callable {
    pub(super) fn plain(mut function: Function) -> (OwnTool, Self) {
        let description = function.description.as_deref().map(|it| content::description(it).into());
        let input = std::mem::take(&mut function.input_schema);
        let mut listing = Tool::new_with_raw(function.name.clone(), description, input);
        listing.output_schema = function.output_schema.take().map(Arc::new);
        (OwnTool { interface: function.interface.clone(), listing }, Self::Plain(function.into()))
    }

    /// The error says why clients would refuse it.
    pub(super) fn described(
        info: tools::ToolInfo,
        budget: &mut SchemaBudget,
    ) -> Result<(OwnTool, Self), String> {
        let input = Schema::accept(&info.input_schema, budget)
            .map_err(|why| format!("its input schema is refused: {why}"))?;
        let output = info.output_schema.as_deref().map(|it| Schema::accept(it, budget)).transpose();
        let output = output.map_err(|why| format!("its output schema is refused: {why}"))?;

        let description = content::description(&info.description);
        let mut listing = Tool::new(content::label(&info.name), description, input.json().clone());
        listing.title = info.title.as_deref().map(content::label);
        listing.output_schema = output.as_ref().map(|schema| Arc::new(schema.json().clone()));
        let tools::Annotations { read_only, destructive, idempotent, open_world } =
            info.annotations;
        let hints = ToolAnnotations::from_raw(None, read_only, destructive, idempotent, open_world);
        listing.annotations = Some(hints).filter(|hints| *hints != ToolAnnotations::new());
        let described = Described { name: info.name, input, output };
        Ok((OwnTool { interface: None, listing }, Self::Described(described.into())))
    }

    pub fn has_patterns(&self) -> bool {
        matches!(self, Self::Described(tool) if tool.input.has_patterns())
    }

    /// Checks `arguments`. The error names the field and what was expected.
    pub fn prepare(
        &self,
        guest: &Guest,
        arguments: Map<String, Value>,
    ) -> Result<CallTool, String> {
        Ok(CallTool(match self {
            Self::Plain(function) => {
                Prepared::Plain(function.clone(), function.arguments(arguments)?)
            }
            Self::Described(tool) => {
                let mut arguments = Value::Object(arguments);
                tool.input.check(&mut arguments)?;
                let json = sonic_rs::to_string(&arguments).map_err(|error| error.to_string())?;
                Prepared::Described(tool.clone(), guest.exports.tools.clone(), json)
            }
        }))
    }
}

pub struct CallTool(Prepared);

enum Prepared {
    Plain(Arc<Function>, Arguments),
    Described(Arc<Described>, Option<tools::GuestIndices>, String),
}

impl CallTool {
    pub fn weight(&self) -> usize {
        match &self.0 {
            Prepared::Plain(_, arguments) => arguments.weight(),
            Prepared::Described(.., arguments) => arguments.len(),
        }
    }
}

impl Work for CallTool {
    type Output = Result<Answer, Fault>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let result = match self.0 {
            Prepared::Plain(function, arguments) => {
                match function.call(store, instance, arguments).await? {
                    Returned::Nothing => Ok(result(Vec::new(), None)),
                    Returned::Text(text) => Ok(result(vec![ContentBlock::text(text)], None)),
                    Returned::Structured(object) => counted(store.data_mut(), object)
                        .await
                        .map(|object| result(Vec::new(), Some(object.into()))),
                    Returned::Failed { kind, message } => Err(Fault::Failed { kind, message }),
                }
            }
            Prepared::Described(tool, exports, arguments) => {
                let limit = store.data().output_limit;
                let tools = exports.context("no such export")?.load(&mut *store, &instance)?;
                let output = tools.call_call(&mut *store, &tool.name, &arguments).await?;
                if let Ok(tools::Output { structured: Some(json), .. }) = &output {
                    let weight = weight::parsed_weight(json.as_bytes());
                    store.data_mut().make_room_for_result(weight).await;
                }
                match output {
                    Ok(output) if tool.output.as_ref().is_some_and(Schema::has_patterns) => {
                        tokio::task::spawn_blocking(move || tool.checked(output, limit)).await?
                    }
                    Ok(output) => tool.checked(output, limit),
                    Err(error) => Err(error.into()),
                }
            }
        };
        Ok(result.map(Answer::Tool))
    }
}

/// A plain function's result can be weighed only once it has been read. If there is no room for it,
/// it waits as text, which is many times smaller.
async fn counted(state: &mut State, object: JsonObject) -> Result<JsonObject, Fault> {
    let weight = weight::of_object(&object);
    if state.make_room_for_result(weight).now_or_never().is_some() {
        return Ok(object);
    }
    if object_size(&object) > state.output_limit {
        return Err(Fault::TooLarge);
    }
    let text = Value::Object(object).to_string();
    state.make_room_for_result(weight).await;
    serde_json::from_str(&text).map_err(|error| Fault::broken(error.to_string()))
}

impl Described {
    fn checked(&self, output: tools::Output, limit: usize) -> Result<CallToolResult, Fault> {
        if output.structured.as_ref().is_some_and(|json| !weight::fits(json, limit)) {
            return Err(Fault::TooLarge);
        }
        let broken = |why: String| Fault::broken(format!("The tool's structured result {why}"));
        let structured = output.structured.as_deref().map(serde_json::from_str::<Map<_, _>>);
        let structured =
            structured.transpose().map_err(|it| broken(format!("is no JSON object: {it}")))?;
        let mut structured = structured.map(Value::Object);
        if let Some(schema) = &self.output {
            let value = structured.as_mut().ok_or_else(|| broken("is missing.".into()))?;
            schema
                .check(value)
                .map_err(|why| broken(format!("breaks its output schema: {why}")))?;
        }
        Ok(result(output.content.into_iter().map(content::block).collect(), structured))
    }
}

/// Structured content is repeated as text, for clients that read only that.
fn result(mut content: Vec<ContentBlock>, structured: Option<Value>) -> CallToolResult {
    if content.is_empty() {
        let text = structured.as_ref().and_then(|value| sonic_rs::to_string(value).ok());
        content.extend(text.map(ContentBlock::text));
    }
    let mut result = CallToolResult::success(content);
    result.structured_content = structured;
    result
}
