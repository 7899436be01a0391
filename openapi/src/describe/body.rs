//! An operation's request body: which of its media types is sent, and the `body` argument.

use std::collections::BTreeMap;

use http::HeaderValue;
use serde_json::{Value, json};

use super::keywords::{allow_null, has_type};
use super::parameters::style;
use super::schema::{Object, TooLarge, Writer};
use super::site::{MAX_MEDIA_TYPES, MAX_NAME, Site, short};
use crate::document::Node;
use crate::operation::{Body, BodyKind, Field, Place};
use crate::{essence, is_json};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const MAX_ENCODINGS: usize = 200;

pub struct DeclaredBody<'a> {
    pub required: bool,
    kind: BodyKind,
    media_type: HeaderValue,
    description: Option<&'a str>,
    schema: &'a Node,
    /// By field: OpenAPI's `encoding`, or Swagger's `formData` parameters.
    fields: Vec<(&'a str, &'a Node)>,
}

impl<'a> DeclaredBody<'a> {
    pub fn of(site: &Site<'a>, parameters: &[&'a Node]) -> Result<Option<Self>, String> {
        let placed =
            |place| parameters.iter().copied().filter(move |it| it["in"].text() == Some(place));
        let consumes = || site.media_types("consumes");

        if let Some(parameter) = placed("body").next() {
            let offered = consumes().chain(consumes().next().is_none().then_some(JSON));
            return Self::choose(parameter, offered.map(|it| (it, parameter))).map(Some);
        }
        if placed("formData").next().is_some() {
            let has_file = placed("formData").any(|it| it["type"].text() == Some("file"));
            let takes = |wanted| consumes().any(|it| essence(it) == wanted);
            let media_type =
                if has_file || takes(MULTIPART) && !takes(FORM) { MULTIPART } else { FORM };
            let body = Self::choose(&Node::Null, [(media_type, &Node::Null)].into_iter())?;
            let fields = placed("formData").filter_map(|it| Some((short(&it["name"])?, it)));
            let required = placed("formData").any(|it| it["required"].is_true());
            return Ok(Some(Self { required, fields: fields.collect(), ..body }));
        }
        let body = site.document.follow(&site.node()["requestBody"])?;
        let offered = body["content"].members().take(MAX_MEDIA_TYPES);
        if offered.len() == 0 {
            return Ok(None);
        }
        Self::choose(body, offered).map(Some)
    }

    fn choose(
        body: &'a Node,
        offered: impl Iterator<Item = (&'a str, &'a Node)>,
    ) -> Result<Self, String> {
        let usable = offered.filter_map(|(written, media)| {
            let (kind, media_type) = classify(written, &media["schema"])?;
            let essence = essence(media_type);
            let rank = (kind, essence != JSON, !essence.ends_with("/merge-patch+json"));
            Some((rank, HeaderValue::try_from(media_type).ok()?, media))
        });
        let ((kind, ..), media_type, media) = usable.min_by_key(|(rank, ..)| *rank).ok_or(
            "its body's media type is not one that can be written: of the multipart types, only \
             multipart/form-data is",
        )?;
        let fields = media["encoding"].members().take(MAX_ENCODINGS);
        Ok(Self {
            required: body["required"].is_true(),
            kind,
            media_type,
            description: body["description"].prose(),
            schema: &media["schema"],
            fields: fields.filter(|(name, _)| name.len() <= MAX_NAME).collect(),
        })
    }

    pub fn schema(&self, writer: &mut Writer) -> Result<Object, TooLarge> {
        let media_type = self.media_type.to_str().unwrap_or_default();
        if matches!(self.kind, BodyKind::Text | BodyKind::Bytes) {
            let about = format!("{} Sent as {media_type}.", self.description.unwrap_or_default());
            let mut schema = writer.argument(&Node::Null, Some(about.trim()))?;
            schema.insert("type".into(), "string".into());
            return Ok(schema);
        }
        let mut schema = writer.argument(self.schema, self.description)?;
        for (name, field) in &self.fields {
            writer.spend(name.len())?;
            if field["in"].is_given() {
                let properties = schema.entry("properties").or_insert(json!({}));
                properties[*name] = writer.argument(field, None)?.into();
            }
        }
        let required = self.fields.iter().filter(|(_, field)| field["required"].is_true());
        let required: Vec<_> = required.map(|(name, _)| *name).collect();
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        if self.kind != BodyKind::Json {
            schema.insert("type".into(), "object".into());
        } else if media_type.contains("merge-patch") {
            as_patch(&mut schema);
        } else if media_type.contains("json-patch") && !has_type(&schema, "array") {
            // Descriptions often give the schema of what is patched, and not the patch's.
            schema.retain(|keyword, _| keyword == "description");
        }
        Ok(schema)
    }

    /// Puts the schema of a file wherever `schema` has bytes, which JSON cannot hold.
    pub fn finish(self, schema: &mut Value) -> Body {
        let mut fields = BTreeMap::<String, Field>::new();
        for (name, node) in self.fields {
            let media_type = short(&node["contentType"]).and_then(|list| list.split(',').next());
            let media_type = media_type.filter(|it| !it.contains('*')).map(String::from);
            let style = style(node, Place::Query);
            fields.insert(name.into(), Field { style, media_type, is_file: false });
        }
        if self.kind == BodyKind::Bytes {
            as_file(schema);
        }
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (name, property) in properties.into_iter().flatten() {
            if self.kind == BodyKind::Multipart && replace_files(property) {
                fields.entry(name.clone()).or_default().is_file = true;
            }
        }
        let takes_null = self.kind == BodyKind::Json
            && schema.as_object().is_some_and(|it| has_type(it, "null") || self.required);
        let Self { kind, media_type, .. } = self;
        Body { media_type, kind, takes_null, fields }
    }
}

/// How a body of this type is written, and the type to state.
fn classify<'a>(written: &'a str, schema: &Node) -> Option<(BodyKind, &'a str)> {
    let essence = essence(Some(written).filter(|it| it.len() <= MAX_NAME)?);
    let is_bytes = schema["format"].text() == Some("binary");
    let is_text = ["text/", "xml", "yaml", "json", "graphql", "sql", "jwt"]
        .iter()
        .any(|it| essence.contains(it));
    let is_range = essence.contains('*') || !essence.contains('/');
    Some(match &*essence {
        FORM => (BodyKind::Form, written),
        MULTIPART => (BodyKind::Multipart, MULTIPART),
        _ if essence.starts_with("multipart/") => return None,
        "text/*" => (BodyKind::Text, "text/plain"),
        _ if is_range && (is_bytes || essence.starts_with("image/")) => {
            (BodyKind::Bytes, "application/octet-stream")
        }
        _ if is_range => (BodyKind::Json, JSON),
        _ if is_bytes => (BodyKind::Bytes, written),
        _ if is_json(&essence) => (BodyKind::Json, written),
        _ if is_text && !essence.contains("openxml") => (BodyKind::Text, written),
        _ => (BodyKind::Bytes, written),
    })
}

/// In a merge patch any member may be left out, and `null` removes one.
fn as_patch(schema: &mut Object) {
    schema.shift_remove("required");
    let members = schema.iter_mut().flat_map(|(keyword, value)| match (&**keyword, value) {
        ("properties", Value::Object(properties)) => properties.values_mut().collect(),
        ("anyOf", Value::Array(choices)) => choices.iter_mut().collect(),
        ("additionalProperties", other) => vec![other],
        _ => Vec::new(),
    });
    for member in members.filter_map(Value::as_object_mut) {
        as_patch(member);
        allow_null(member);
    }
}

/// Whether the field is a file, a list of files, or an optional one of these.
fn replace_files(schema: &mut Value) -> bool {
    if schema["format"] == "binary" {
        as_file(schema);
        return true;
    }
    let in_items = schema.get_mut("items").is_some_and(replace_files);
    let choices = schema.get_mut("anyOf").and_then(Value::as_array_mut);
    choices.into_iter().flatten().fold(in_items, |found, choice| replace_files(choice) | found)
}

fn as_file(schema: &mut Value) {
    let about = schema["description"].as_str().unwrap_or_default();
    let text = json!({"type": "string"});
    *schema = json!({
        "description": format!("{about} A file: its text, or an object with `text` or `base64`.").trim(),
        "type": ["string", "object"],
        "properties": {"text": text, "base64": text, "filename": text, "content_type": text},
        "additionalProperties": false,
    });
}
