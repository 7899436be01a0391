//! `multipart/form-data`. The same parts give the same bytes, so that a call can be replayed.

use std::hash::{DefaultHasher, Hash, Hasher};

use http::HeaderValue;
use percent_encoding::percent_encode_byte;

#[derive(Hash)]
pub struct Part<'a> {
    pub name: &'a str,
    pub filename: Option<String>,
    pub media_type: Option<HeaderValue>,
    pub bytes: Vec<u8>,
}

/// The media type, which names the boundary, and the bytes.
pub fn write(parts: &[Part]) -> (String, Vec<u8>) {
    let boundary = boundary(parts);
    let mut body = Vec::new();
    for Part { name, filename, media_type, bytes } in parts {
        let name = quoted(name);
        body.extend(format!("--{boundary}\r\nContent-Disposition: form-data; name={name}").bytes());
        if let Some(filename) = filename {
            body.extend(format!("; filename={}", quoted(filename)).bytes());
        }
        let for_files = filename.as_ref().map(|_| &b"application/octet-stream"[..]);
        if let Some(media_type) = media_type.as_ref().map(HeaderValue::as_bytes).or(for_files) {
            body.extend([b"\r\nContent-Type: ", media_type].concat());
        }
        body.extend([b"\r\n\r\n", &bytes[..], b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (format!("multipart/form-data; boundary={boundary}"), body)
}

fn boundary(parts: &[Part]) -> String {
    let mut hasher = DefaultHasher::new();
    loop {
        parts.hash(&mut hasher);
        let boundary = format!("belljar-{:016x}", hasher.finish());
        let holds =
            |part: &Part| part.bytes.windows(boundary.len()).any(|it| it == boundary.as_bytes());
        if !parts.iter().any(holds) {
            return boundary;
        }
    }
}

/// As browsers do it, which leaves letters of any script as they are.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c.is_ascii_control() || matches!(c, '"' | '\\') {
        true => percent_encode_byte(c as u8).to_owned(),
        false => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
