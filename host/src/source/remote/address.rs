//! The manifest's `mcp` key.

use std::borrow::Cow;

use http::Uri;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::PINNED_SUFFIX;
use crate::config::{FilePath, Text};

/// A server's address, and the pinned list that lies beside the manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct RemoteAddress {
    pub written: Text,
    pub url: Uri,
    pub pinned: FilePath,
}

impl<'de> Deserialize<'de> for RemoteAddress {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Text::deserialize(deserializer)?;
        let url = Url::parse(written.as_str().trim()).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')
        });
        let url = url.and_then(|url| url.as_str().parse().ok()).ok_or_else(|| {
            de::Error::custom(
                "expected a URL such as \"https://example.com/mcp\", with no user or password",
            )
        })?;
        Ok(Self { written, url, pinned: FilePath::companion(PINNED_SUFFIX) })
    }
}

impl JsonSchema for RemoteAddress {
    fn schema_name() -> Cow<'static, str> {
        "RemoteAddress".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "string", "description": "a URL in quotes"})
    }
}
