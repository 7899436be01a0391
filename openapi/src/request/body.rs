//! The `body` argument as bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use http::HeaderValue;
use serde_json::{Map, Value};

use super::multipart::{self, Part};
use super::{header_value, style};
use crate::operation::{BODY, Body, BodyKind, Field, Style};
use crate::{essence, is_json};

const ANY_FIELD: &Field = &Field { style: None, media_type: None, is_file: false };

/// The media type and the bytes.
pub fn write(body: &Body, value: &Value) -> Result<(HeaderValue, Vec<u8>), String> {
    let fields = value.as_object().into_iter().flat_map(Map::iter);
    let fields =
        fields.map(|(name, it)| (name.as_str(), body.fields.get(name).unwrap_or(ANY_FIELD), it));
    let bytes = match body.kind {
        BodyKind::Json => value.to_string().into(),
        BodyKind::Text => style::plain(value).into(),
        BodyKind::Bytes => {
            let Part { bytes, media_type, .. } = file(BODY, ANY_FIELD, value)?;
            // The description's type stands, unless it is only "some bytes".
            let chosen = media_type.filter(|_| body.media_type == "application/octet-stream");
            return Ok((chosen.unwrap_or_else(|| body.media_type.clone()), bytes));
        }
        BodyKind::Form => {
            let pairs = fields.flat_map(|(name, field, value)| {
                let by_default = if value.is_object() {
                    Style::Json
                } else {
                    Style::Joined { by: ',', explode: true }
                };
                style::pairs(name, field.style.unwrap_or(by_default), value)
            });
            pairs.collect::<Vec<_>>().join("&").into()
        }
        BodyKind::Multipart => {
            let mut all = Vec::new();
            for (name, field, value) in fields {
                all.extend(parts(name, field, value)?);
            }
            let (media_type, bytes) = multipart::write(&all);
            return Ok((header_value(BODY, &media_type)?, bytes));
        }
    };
    Ok((body.media_type.clone(), bytes))
}

/// A list is a part for each item, unless the description has it sent as one.
fn parts<'a>(name: &'a str, field: &Field, value: &Value) -> Result<Vec<Part<'a>>, String> {
    let as_json = field.media_type.as_ref().is_some_and(|it| is_json(&essence(it)));
    let part = |text: String, is_json: bool| {
        let media_type = field.media_type.as_deref().or(is_json.then_some("application/json"));
        let media_type = media_type.map(|it| header_value(name, it)).transpose()?;
        Ok(Part { name, filename: None, media_type, bytes: text.into() })
    };
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
    match field.style {
        _ if field.is_file => {
            items.filter(|it| !it.is_null()).map(|it| file(name, field, it)).collect()
        }
        _ if as_json && !value.is_string() => Ok(vec![part(value.to_string(), true)?]),
        Some(style @ Style::Joined { explode: false, .. }) => {
            Ok(vec![part(style::joined(style, value, str::to_owned), false)?])
        }
        _ => items.map(|it| part(style::plain(it), it.is_object() || it.is_array())).collect(),
    }
}

fn file<'a>(name: &'a str, field: &Field, value: &Value) -> Result<Part<'a>, String> {
    let bytes = match (value.as_str().or(value["text"].as_str()), value["base64"].as_str()) {
        (Some(text), None) => text.into(),
        (None, Some(encoded)) => STANDARD_PAD_INDIFFERENT
            .decode(encoded.replace(['\r', '\n'], ""))
            .map_err(|error| format!("the `base64` of `{name}` is not base64: {error}"))?,
        _ => return Err(format!("`{name}` is a file, which takes one of `text` and `base64`")),
    };
    let media_type = value["content_type"].as_str().or(field.media_type.as_deref());
    Ok(Part {
        name,
        filename: Some(value["filename"].as_str().unwrap_or(name).into()),
        media_type: media_type.map(|it| header_value("content_type", it)).transpose()?,
        bytes,
    })
}
