//! An API's description, and its manifest.

use anyhow::{Error, Result};
use belljar_openapi::{Api, Credential};
use heck::{ToShoutySnakeCase, ToSnakeCase};
use toml_edit::{DocumentMut, InlineTable, Table, Value, value};

use super::{Access, ComponentFile, Location, Stem};
use crate::catalog::{self, Inspection, Pin};
use crate::config::literal;
use crate::source::openapi::describe;

pub const SCHEME: &str = "openapi:";
const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
/// File names that say nothing of their API.
const COMMON_NAMES: [&str; 7] = ["openapi", "swagger", "api", "api-docs", "doc", "schema", "spec"];

/// A description that loads.
pub struct ApiFile {
    pub file: ComponentFile,
    pub api: Api,
}

impl ApiFile {
    pub fn read(file: ComponentFile) -> Result<Self> {
        Ok(Self { api: Api::read(&file.bytes).map_err(Error::msg)?, file })
    }

    /// The file's name up to its first dot, or the API's title if that says nothing.
    pub fn stem(&self, from: &Location) -> Result<Stem> {
        let name = from.stem().map(|it| it.to_string()).unwrap_or_default();
        let name = name.split('.').next().unwrap_or_default();
        let is_version = name.trim_start_matches('v').chars().all(|c| c.is_ascii_digit());
        match is_version || COMMON_NAMES.contains(&name) {
            true => self.api.title.to_snake_case().trim_end_matches("_api").parse(),
            false => name.parse(),
        }
    }

    pub fn name(&self, stem: &Stem) -> String {
        let [json, yaml] = stem.description_files();
        let first = self.file.bytes.iter().find(|byte| byte.is_ascii_graphic());
        if first == Some(&b'{') { json } else { yaml }
    }

    pub fn inspect(&self, stem: &Stem, pin: &Pin) -> Result<Inspection> {
        catalog::inspect_description(
            &describe(&self.api, self.file.digest.clone()),
            stem.as_str(),
            pin,
        )
    }

    /// Names the description in `manifest`. At `base_url`, reads are allowed and writes are held.
    pub fn configure(
        &self,
        manifest: &mut DocumentMut,
        stem: &Stem,
        base_url: Option<&str>,
        access: &Access,
    ) -> Result<()> {
        manifest["openapi"] = value(literal(&self.name(stem)));
        let Some(base_url) = base_url else { return Ok(()) };
        manifest["base_url"] = value(base_url);
        let allow = format!("{base_url}/");
        let rule = access.grant(manifest, &allow, &METHODS, true)?;
        if rule.contains_key("headers") {
            return Ok(());
        }
        let variable =
            format!("{stem}_token").to_shouty_snake_case().replace(|c: char| !c.is_ascii(), "_");
        let secret = format!("${{{variable}}}");
        let in_query = self.api.credentials.iter().find_map(|credential| match credential {
            Credential::Query(name) => {
                Some([("secret", &secret), ("send_to", &allow), ("query", name)])
            }
            _ => None,
        });
        if let Some((headers, what)) = self.credential_header(&secret) {
            suggest(rule, "methods", what, &format!("headers = {headers}"));
        } else if let Some(entry) = in_query.map(InlineTable::from_iter) {
            suggest(manifest, "base_url", "key", &format!("env.{variable} = {entry}"));
        }
        Ok(())
    }

    /// The most usual of the API's ways to authenticate by a header, and what `secret` is in it.
    fn credential_header(&self, secret: &str) -> Option<(InlineTable, &'static str)> {
        let ways = self.api.credentials.iter().filter_map(|credential| match credential {
            // Swagger has no other way to name a bearer token, and does not say which word it needs.
            Credential::Header(name) if name.eq_ignore_ascii_case("authorization") => {
                Some((0, name.as_str(), secret.into(), "whole value (often `Bearer TOKEN`)"))
            }
            Credential::Header(name) => Some((0, name.as_str(), secret.into(), "key")),
            Credential::Bearer => Some((0, "Authorization", format!("Bearer {secret}"), "token")),
            Credential::Basic => {
                Some((1, "Authorization", format!("Basic {secret}"), "USER:PASSWORD in base64"))
            }
            Credential::Cookie(name) => Some((2, "Cookie", format!("{name}={secret}"), "cookie")),
            Credential::Query(_) => None,
        });
        let (_, name, text, what) = ways.min_by_key(|(rank, ..)| *rank)?;
        Some((InlineTable::from_iter([(name, Value::from(text))]), what))
    }
}

/// Comments `line` in above `key`, so that it is in the same table once it is uncommented.
fn suggest(table: &mut Table, key: &str, what: &str, line: &str) {
    // A key that was read from the file has its operator's comments, or this one already.
    if let Some(mut key) = table.key_mut(key).filter(|key| key.leaf_decor().prefix().is_none()) {
        let advice =
            format!("To authenticate, put the {what} in this variable, and uncomment the line.");
        key.leaf_decor_mut().set_prefix(format!("## {advice}\n# {line}\n"));
    }
}
