//! Any component as tools: each exported function, with JSON for its WIT types.

mod decode;
mod docs;
mod exports;
mod json_schema;
mod layout;
mod lift;
mod lower;
mod shape;
mod typed;

use serde_json::{Map, Value};
use wasmtime::Store;
use wasmtime::component::types::ComponentFunc;
use wasmtime::component::{Component, ComponentExportIndex, Instance};
use wasmtime::error::Context;

pub use self::docs::Docs;
use self::docs::Glossary;
use self::exports::Export;
pub use self::lower::Arguments;
use self::shape::{Field, Shape, Shaper};
use crate::sandbox::State;
use crate::source::Skipped;
use belljar_schema::{MAX_NAME_LENGTH, MAX_SCHEMA_BYTES};

/// Many functions can share one large type, so a component's schemas are bounded together too.
const MAX_COMPONENT_SCHEMA_BYTES: usize = 64 * MAX_SCHEMA_BYTES;

/// The key under which a returned value that is not a record goes.
const WRAPPER_KEY: &str = "result";

/// An exported function that can be a tool.
pub struct Function {
    /// The interface's bare name, without package or version.
    pub interface: Option<String>,
    /// As in the WIT.
    pub name: String,
    pub description: Option<String>,
    pub input_schema: Map<String, Value>,
    pub output_schema: Option<Map<String, Value>>,
    export: ComponentExportIndex,
    parameters: Vec<Field>,
    /// How many core values its result takes.
    flat_results: usize,
    returns_result: bool,
    /// What the function returns, or the `ok` of a returned `result`.
    success: Option<Shape>,
    /// The `err` of a returned `result`.
    failure: Option<Shape>,
}

/// What a function's return value means to a caller.
#[derive(Debug)]
pub enum Returned {
    Nothing,
    Text(String),
    Structured(Map<String, Value>),
    /// A returned `err`. Its `kind` is the case, when the error is an enum or a variant.
    Failed {
        kind: Option<String>,
        message: String,
    },
}

/// Sorts a component's exported functions into those that can be tools and those that cannot.
pub fn discover(component: &Component, docs: &Docs) -> (Vec<Function>, Vec<Skipped>) {
    let glossary = Glossary::new(component, docs);
    let (mut functions, mut skipped) = (Vec::new(), Vec::new());
    let mut spent = 0;
    for export in exports::functions(component) {
        let mut shaper = Shaper::new(&glossary);
        let function = if spent > MAX_COMPONENT_SCHEMA_BYTES {
            let limit = MAX_COMPONENT_SCHEMA_BYTES >> 20;
            Err(format!("the component's schemas together are over the limit of {limit} MiB"))
        } else {
            Function::new(&export, docs, &mut shaper)
        };
        spent += shaper.spent();
        match function {
            Ok(function) => functions.push(function),
            Err(reason) => skipped.push(Skipped { name: export.qualified_name(), reason }),
        }
    }
    (functions, skipped)
}

impl Function {
    fn new(export: &Export, docs: &Docs, shaper: &mut Shaper) -> Result<Self, String> {
        // Constructors, methods and static functions are named like `[method]file.read`.
        if export.name.starts_with('[') {
            return Err("it belongs to a resource, which JSON cannot carry".into());
        }
        let parameters = parameters(&export.ty, shaper)?;
        let returned = export.ty.results().next().map(|ty| shaper.shape(&ty)).transpose()?;
        let flat_results = returned.as_ref().map_or(0, Shape::flat_count);
        let returns_result = matches!(returned, Some(Shape::Result(_)));
        let (success, failure) = match returned {
            Some(Shape::Result(cases)) => {
                let [ok, err] = *cases;
                (ok.payload, err.payload)
            }
            other => (other, None),
        };
        Ok(Self {
            interface: export.interface.clone(),
            name: export.name.clone(),
            description: docs.function(export.interface.as_deref(), &export.name),
            input_schema: json_schema::of_fields(&parameters),
            output_schema: success.as_ref().and_then(json_schema::of_output),
            export: export.index,
            parameters,
            flat_results,
            returns_result,
            success,
            failure,
        })
    }

    /// The function's parameters, in order, or which argument is wrong and what was expected.
    pub fn arguments(&self, arguments: Map<String, Value>) -> Result<Arguments, String> {
        let decoded = decode::fields(&self.parameters, arguments);
        decoded.map(Arguments::new).map_err(|mismatch| mismatch.to_string())
    }

    pub async fn call(
        &self,
        store: &mut Store<State>,
        instance: Instance,
        arguments: Arguments,
    ) -> wasmtime::Result<Returned> {
        let fuel = store.data().output_limit.saturating_mul(lift::FUEL_PER_OUTPUT_BYTE);
        store.set_hostcall_fuel(store.hostcall_fuel().max(fuel));
        let export = instance.get_func(&mut *store, self.export).context("no such export")?;
        Ok(self.returned(typed::call(export, store, arguments, self.flat_results)?.await?))
    }

    fn returned(&self, mut json: Value) -> Returned {
        if self.returns_result {
            json = match only_member(json) {
                (case, value) if case == "ok" => value,
                (_, error) => return self.failed(error),
            };
        }
        match (&self.success, json) {
            (None, _) => Returned::Nothing,
            (Some(Shape::String), Value::String(text)) => Returned::Text(text),
            (Some(Shape::Record(_)), Value::Object(object)) => Returned::Structured(object),
            (_, json) => Returned::Structured(Map::from_iter([(WRAPPER_KEY.into(), json)])),
        }
    }

    fn failed(&self, error: Value) -> Returned {
        let (kind, message) = match (&self.failure, error) {
            (None, _) => (None, "the function returned an error without a message".into()),
            (Some(Shape::Enum(_)), Value::String(case)) => (Some(case.clone()), case),
            (Some(Shape::Variant(cases)), error) => {
                let (case, payload) = only_member(error);
                let message = match cases.iter().any(|it| it.name == case && it.payload.is_some()) {
                    true => format!("{case}: {}", text(payload)),
                    false => case.clone(),
                };
                (Some(case), message)
            }
            (_, error) => (None, text(error)),
        };
        Returned::Failed { kind, message }
    }
}

/// The case and payload of a variant.
fn only_member(json: Value) -> (String, Value) {
    match json {
        Value::Object(object) => object.into_iter().next().unwrap_or_default(),
        _ => Default::default(),
    }
}

fn parameters(function: &ComponentFunc, shaper: &mut Shaper) -> Result<Vec<Field>, String> {
    let parameter = |(name, ty): (&str, _)| {
        if name.len() > MAX_NAME_LENGTH {
            return Err(format!(
                "a parameter's name is over {MAX_NAME_LENGTH} characters, which clients refuse"
            ));
        }
        shaper.field(name, &ty, None)
    };
    function.params().map(parameter).collect()
}

fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
