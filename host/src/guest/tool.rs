//! Calling a tool, through either ABI.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, Tool, ToolAnnotations};
use serde_json::{Map, Value};
use wasmtime::Store;
use wasmtime::component::{Instance, Val};
use wasmtime::error::Context;

use super::plain::{Function, Returned};
use belljar_schema::{Schema, SchemaBudget};
use super::{Guest, Refusal, content, weight};
use crate::sandbox::bindings::tools;
use crate::sandbox::{State, Work};

/// One tool of a guest.
pub struct Callable {
    /// Set for a plain function that is inside an interface.
    pub interface: Option<String>,
    /// Under the guest's own name for it.
    pub listing: Tool,
    abi: Abi,
}

enum Abi {
    Plain(Arc<Function>),
    Described(Arc<Described>),
}

struct Described {
    name: String,
    input: Schema,
    output: Option<Schema>,
}

impl Callable {
    pub(super) fn plain(mut function: Function) -> Self {
        let description = function.description.as_deref().map(|it| content::description(it).into());
        let input = std::mem::take(&mut function.input_schema);
        let mut listing = Tool::new_with_raw(function.name.clone(), description, input);
        listing.output_schema = function.output_schema.take().map(Arc::new);
        Self { interface: function.interface.clone(), listing, abi: Abi::Plain(function.into()) }
    }

    /// The error says why clients would refuse it.
    pub(super) fn described(
        info: tools::ToolInfo,
        budget: &mut SchemaBudget,
    ) -> Result<Self, String> {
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
        Ok(Self { interface: None, listing, abi: Abi::Described(described.into()) })
    }

    /// Checks `arguments`. The error names the field and what was expected.
    pub fn prepare(
        &self,
        guest: &Guest,
        arguments: Map<String, Value>,
    ) -> Result<CallTool, String> {
        Ok(CallTool(match &self.abi {
            Abi::Plain(function) => {
                Prepared::Plain(function.clone(), function.arguments(arguments)?)
            }
            Abi::Described(tool) => {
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
    Plain(Arc<Function>, Vec<Val>),
    Described(Arc<Described>, Option<tools::GuestIndices>, String),
}

impl Work for CallTool {
    type Output = Result<CallToolResult, Refusal>;

    fn weight(&self) -> usize {
        match &self.0 {
            Prepared::Plain(_, arguments) => weight::of_values(arguments),
            Prepared::Described(.., arguments) => arguments.len(),
        }
    }

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> wasmtime::Result<Self::Output> {
        let limit = store.data().output_limit;
        match self.0 {
            Prepared::Plain(function, arguments) => {
                // wasmtime charges a whole `Val` for each byte of a `list<u8>`.
                store.set_hostcall_fuel(
                    store.hostcall_fuel().max(limit.saturating_mul(size_of::<Val>())),
                );
                let export =
                    instance.get_func(&mut *store, function.export).context("no such export")?;
                let mut results = vec![Val::Bool(false); function.result_count];
                export.call_async(store, &arguments, &mut results).await?;
                Ok(match function.returned(results) {
                    Returned::Nothing => Ok(result(Vec::new(), None)),
                    Returned::Text(text) => Ok(result(vec![ContentBlock::text(text)], None)),
                    Returned::Structured(object) => Ok(result(Vec::new(), Some(object.into()))),
                    Returned::Failed { kind, message } => Err(Refusal::Failed { kind, message }),
                })
            }
            Prepared::Described(tool, exports, arguments) => {
                let tools = exports.context("no such export")?.load(&mut *store, &instance)?;
                let output = tools.call_call(store, &tool.name, &arguments).await?;
                Ok(output.map_err(Refusal::from).and_then(|output| tool.checked(output, limit)))
            }
        }
    }
}

impl Described {
    fn checked(&self, output: tools::Output, limit: usize) -> Result<CallToolResult, Refusal> {
        if output.structured.as_ref().is_some_and(|json| !weight::fits(json, limit)) {
            return Err(Refusal::TooLarge);
        }
        let broken = |why: String| Refusal::broken(format!("The tool's structured result {why}"));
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
