//! One operation of an API: what a client is told of it, and what goes where in its request.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use belljar_schema::{Schema, SchemaBudget};
use http::{HeaderValue, Method};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

/// The argument that takes a jq filter.
pub const SELECT: &str = "select";
/// The argument that takes the request's body.
pub const BODY: &str = "body";

pub struct Operation {
    /// In snake case, and unlike any other of its API's.
    pub name: String,
    pub description: String,
    pub method: Method,
    pub schema: Arc<Map<String, Value>>,
    pub(crate) path: Vec<Piece>,
    /// What the description wrote after a `?` in the path, encoded.
    pub(crate) query: Option<String>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<Body>,
    pub(crate) accept: HeaderValue,
    /// Compiled at first use: most of a large API is never called.
    pub(crate) validator: OnceLock<Result<Schema, String>>,
}

impl Operation {
    /// Says which argument is wrong, if any, and what was expected.
    pub fn check(&self, arguments: &mut Value) -> Result<(), String> {
        // Models write `null` for what they mean to leave out. Only a body can carry one.
        if let Some(arguments) = arguments.as_object_mut() {
            let takes_null = self.body.as_ref().is_some_and(|body| body.takes_null);
            arguments.retain(|name, value| !value.is_null() || name == BODY && takes_null);
        }
        self.validator()?.check(arguments)
    }

    /// Lets the path arguments that are `chosen` hold a `/`, beside those that the description does.
    pub fn allow_slashes(&mut self, chosen: impl Fn(&str) -> bool) {
        self.parameters.iter_mut().for_each(|it| it.takes_slashes |= chosen(&it.argument));
    }

    /// The schema, once it has passed the checks that a component's must.
    pub fn validator(&self) -> Result<&Schema, String> {
        let compiled = self.validator.get_or_init(|| {
            let text = serde_json::to_string(&self.schema).map_err(|error| error.to_string())?;
            Schema::accept(&text, &mut SchemaBudget::default())
        });
        compiled.as_ref().map_err(|reason| format!("the tool's schema cannot be used: {reason}"))
    }
}

pub enum Piece {
    /// Already encoded.
    Literal(String),
    /// The name of a path parameter.
    Variable(String),
}

/// Twice, since a proxy and the server behind it may each decode.
pub fn decoded(path: &str) -> String {
    let once = percent_decode_str(path).decode_utf8_lossy();
    percent_decode_str(&once).decode_utf8_lossy().into()
}

/// Whether a server that decodes `path` before it routes could find a `.` or `..` segment.
pub fn may_climb(path: &str) -> bool {
    let path = decoded(path);
    let mut segments =
        path.split(['/', '\\']).filter_map(|segment| segment.split([';', '?', '#', '\0']).next());
    segments.any(|segment| matches!(segment.trim(), "." | ".."))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

pub struct Parameter {
    /// What the API calls it.
    pub name: String,
    /// What the tool calls it.
    pub argument: String,
    pub place: Place,
    pub style: Style,
    /// In a path: whether its value may hold a `/`.
    pub takes_slashes: bool,
}

/// How a value is written as text.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// OpenAPI's `simple` and `form`, and the delimited styles.
    Joined {
        by: char,
        explode: bool,
    },
    Label {
        explode: bool,
    },
    Matrix {
        explode: bool,
    },
    DeepObject,
    Json,
}

pub struct Body {
    pub media_type: HeaderValue,
    pub kind: BodyKind,
    /// Whether the whole body may be `null`.
    pub takes_null: bool,
    /// How a form's fields are written, where the description says.
    pub fields: BTreeMap<String, Field>,
}

/// In order of preference, where an operation takes several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BodyKind {
    Json,
    Form,
    Multipart,
    Text,
    Bytes,
}

#[derive(Default)]
pub struct Field {
    pub style: Option<Style>,
    pub media_type: Option<String>,
    pub is_file: bool,
}
