//! Headers that the host sends, most of which are credentials.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserializer, MapAccess, Visitor};

use super::template::with_caller;
use super::{Secret, Template, Text};

/// Reads a table of headers. Those that say only what is sent or wanted are no secrets.
pub fn headers<'de, D: Deserializer<'de>>(
    table: D,
) -> Result<BTreeMap<String, Template>, D::Error> {
    with_caller(|| table.deserialize_map(Headers))
}

fn is_secret_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !(name.starts_with("accept") || name == "content-type" || name == "user-agent")
}

struct Headers;

impl<'de> Visitor<'de> for Headers {
    type Value = BTreeMap<String, Template>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of headers")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
        let mut headers = BTreeMap::new();
        while let Some(name) = table.next_key::<String>()? {
            let value = match is_secret_header(&name) {
                true => table.next_value::<Secret>()?,
                false => Secret::unredacted(&table.next_value::<Text>()?),
            };
            if name.to_ascii_lowercase().ends_with("authorization") {
                value.redact_after_scheme();
            }
            headers.insert(name, Template::new(value).map_err(de::Error::custom)?);
        }
        Ok(headers)
    }
}
