//! Any component as tools: each exported function, with JSON for its WIT types.

mod decode;
mod docs;
mod encode;
mod exports;
mod json_schema;
mod shape;

use serde_json::{Map, Value};
use wasmtime::component::types::ComponentFunc;
use wasmtime::component::{Component, ComponentExportIndex, Val};

pub use self::docs::Docs;
use self::docs::Glossary;
use self::exports::Export;
use self::shape::{Field, Shape, Shaper};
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
    pub export: ComponentExportIndex,
    pub result_count: usize,
    parameters: Vec<Field>,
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
            result_count: export.ty.results().len(),
            parameters,
            success,
            failure,
        })
    }

    /// The function's parameters, in order, or which argument is wrong and what was expected.
    pub fn arguments(&self, arguments: Map<String, Value>) -> Result<Vec<Val>, String> {
        decode::fields(&self.parameters, arguments).map_err(|mismatch| mismatch.to_string())
    }

    /// The memory that the bytes among `arguments` will take as values.
    pub fn expansion(&self, arguments: &Map<String, Value>) -> usize {
        decode::bytes_in_fields(&self.parameters, arguments) * size_of::<Val>()
    }

    /// Reads the values that a call of this function gave.
    pub fn returned(&self, mut results: Vec<Val>) -> Returned {
        let value = match results.pop() {
            Some(Val::Result(Err(error))) => return self.failed(error.map(|error| *error)),
            Some(Val::Result(Ok(value))) => value.map(|value| *value),
            value => value,
        };
        match self.success.as_ref().zip(value) {
            None => Returned::Nothing,
            Some((_, Val::String(text))) => Returned::Text(text),
            Some((Shape::Record(fields), Val::Record(values))) => {
                Returned::Structured(encode::record(fields, values))
            }
            Some((shape, value)) => {
                Returned::Structured(encode::single(WRAPPER_KEY, encode::value(shape, value)))
            }
        }
    }

    fn failed(&self, error: Option<Val>) -> Returned {
        let (kind, message) = match self.failure.as_ref().zip(error) {
            None => (None, "the function returned an error without a message".into()),
            Some((_, Val::Enum(case) | Val::Variant(case, None))) => (Some(case.clone()), case),
            Some((Shape::Variant(cases), Val::Variant(case, payload))) => {
                let message = format!("{case}: {}", text(encode::payload(cases, &case, payload)));
                (Some(case), message)
            }
            Some((shape, error)) => (None, text(encode::value(shape, error))),
        };
        Returned::Failed { kind, message }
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
