//! One operation of a description, put together as a tool.

use std::sync::{Arc, OnceLock};

use belljar_schema::MAX_SCHEMA_BYTES;
use http::{HeaderValue, Method};
use serde_json::{Value, json};

use super::body::DeclaredBody;
use super::parameters::{self, Declared};
use super::path::Template;
use super::schema::{DETAILS, Object, TooLarge, Writer};
use super::site::{MAX_MEDIA_TYPES, MAX_NAME, Site};
use super::{Credential, names};
use crate::operation::{BODY, Operation, Parameter, SELECT};
use crate::{clipped, essence, is_json};

/// Clients cut a longer description, or refuse it.
const MAX_DESCRIPTION: usize = 1800;
const SELECT_HELP: &str = "A jq filter for the response, to get only what you need, such as \
    `map({id, name})`.";

impl Site<'_> {
    /// The tool, with a schema of about `room` bytes at most, and the bytes that it takes.
    pub fn operation(
        &self,
        name: &str,
        credentials: &[Credential],
        room: usize,
    ) -> Result<(Operation, usize), String> {
        let method = self.method.to_uppercase().parse().ok().filter(|it| it != Method::TRACE);
        let method: Method = method.ok_or("TRACE is never sent")?;
        let template = Template::parse(self.path)?;
        let all = parameters::of(self)?;
        let body = DeclaredBody::of(self, &all)?;
        let declared = parameters::arguments(&all, &template, credentials)?;
        let arguments = names::for_arguments(&declared, body.is_some());
        let (mut schema, bytes) = self.schema(&declared, &arguments, body.as_ref(), room)?;
        let body = body.map(|body| body.finish(&mut schema["properties"][BODY]));
        let parameters = declared.iter().zip(arguments).map(|(it, argument)| Parameter {
            name: it.name.into(),
            argument,
            place: it.place,
            style: it.style,
            takes_slashes: it.takes_slashes(),
        });
        let operation = Operation {
            name: name.into(),
            description: self.description(&method),
            method,
            schema: Arc::new(schema),
            parameters: parameters.collect(),
            body,
            accept: self.accept(),
            validator: OnceLock::new(),
            query: template.query,
            path: template.pieces,
        };
        let bytes = bytes + operation.description.len() + self.path.len();
        Ok((operation, bytes))
    }

    /// The most detailed schema that fits.
    fn schema(
        &self,
        declared: &[Declared],
        arguments: &[String],
        body: Option<&DeclaredBody>,
        room: usize,
    ) -> Result<(Object, usize), String> {
        let write = |mut writer: Writer| -> Result<_, TooLarge> {
            let (mut properties, mut required) = (Object::new(), Vec::new());
            for (parameter, argument) in declared.iter().zip(arguments) {
                writer.spend(argument.len() + parameter.name.len())?;
                properties.insert(argument.clone(), parameter.schema(&mut writer)?.into());
                required.extend(parameter.required.then_some(argument.as_str()));
            }
            if let Some(body) = body {
                properties.insert(BODY.into(), body.schema(&mut writer)?.into());
                required.extend(body.required.then_some(BODY));
            }
            properties.insert(SELECT.into(), json!({"type": "string", "description": SELECT_HELP}));
            let mut schema = Object::new();
            schema.insert("type".into(), "object".into());
            schema.insert("properties".into(), properties.into());
            if !required.is_empty() {
                schema.insert("required".into(), required.into());
            }
            // A misspelt filter would otherwise be dropped, and the request do more than was meant.
            schema.insert("additionalProperties".into(), Value::Bool(false));
            Ok((schema, writer.spent))
        };
        let least = (DETAILS[DETAILS.len() - 1], MAX_SCHEMA_BYTES / 2);
        let mut tries = DETAILS.into_iter().map(|detail| (detail, room)).chain([least]);
        let written =
            tries.find_map(|(detail, room)| write(Writer::new(self.document, detail, room)).ok());
        written.ok_or_else(|| "its arguments are too many for clients to take".into())
    }

    fn description(&self, method: &Method) -> String {
        let prose = |key| self.node()[key].prose().or(self.item[key].prose());
        let more = prose("description");
        let summary = prose("summary").filter(|it| !more.is_some_and(|more| more.starts_with(it)));
        let deprecated = self.node()["deprecated"].is_true().then_some("Deprecated.");
        let parts = [deprecated, summary, more].into_iter().flatten();
        let parts: Vec<_> = parts.map(|part| clipped(part, MAX_DESCRIPTION)).collect();
        let text = clipped(&parts.join("\n\n"), MAX_DESCRIPTION);
        format!("{text}\n\n{method} {}", clipped(self.path, 200)).trim_start().into()
    }

    /// JSON where there is a choice, since `select` works on it.
    fn accept(&self) -> HeaderValue {
        let responses = self.node()["responses"].members().take(MAX_MEDIA_TYPES);
        let successes = responses.filter(|(status, _)| status.starts_with('2'));
        let offered = successes
            .filter_map(|(_, response)| self.document.follow(response).ok())
            .flat_map(|response| response["content"].members().take(MAX_MEDIA_TYPES))
            .map(|(media_type, _)| media_type)
            .filter(|media_type| media_type.len() <= MAX_NAME);
        let json = offered.chain(self.media_types("produces")).filter(|it| is_json(&essence(it)));
        let chosen = json.filter(|it| !it.contains('*')).min_by_key(|it| *it != "application/json");
        let value = chosen.and_then(|it| format!("{it}, */*;q=0.1").try_into().ok());
        value.unwrap_or(HeaderValue::from_static("*/*"))
    }
}
