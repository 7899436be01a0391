//! An API's description, and its manifest.

use anyhow::{Error, Result};
use belljar_openapi::{Api, Credential};
use heck::{ToShoutySnakeCase, ToSnakeCase};
use toml_edit::{DocumentMut, InlineTable, Value, value};

use super::{Access, ComponentFile, Location, Stem};
use crate::catalog::{self, Inspection, Pin};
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
        manifest["openapi"] = value(self.name(stem).replace("${", "$${"));
        let Some(base_url) = base_url else { return Ok(()) };
        manifest["base_url"] = value(base_url);
        let rule = access.grant(manifest, &format!("{base_url}/"), &METHODS, true)?;
        let advice = self.credential_lines(stem).filter(|_| !rule.contains_key("headers"));
        // Above a key of the rule, so that the line is in the rule once it is uncommented.
        if let (Some(advice), Some(mut key)) = (advice, rule.key_mut("methods"))
            && key.leaf_decor().prefix().is_none()
        {
            key.leaf_decor_mut().set_prefix(advice);
        }
        Ok(())
    }

    /// For the most usual of the API's ways to authenticate that a header serves.
    fn credential_lines(&self, stem: &Stem) -> Option<String> {
        let variable = format!("{stem}_token").to_shouty_snake_case();
        let secret = format!("${{{}}}", variable.replace(|c: char| !c.is_ascii(), "_"));
        let ways = self.api.credentials.iter().filter_map(|credential| match credential {
            Credential::Header(name) => Some((0, name.as_str(), secret.clone(), "key")),
            Credential::Bearer => Some((0, "Authorization", format!("Bearer {secret}"), "token")),
            Credential::Basic => {
                Some((1, "Authorization", format!("Basic {secret}"), "USER:PASSWORD in base64"))
            }
            Credential::Cookie(name) => Some((2, "Cookie", format!("{name}={secret}"), "cookie")),
            Credential::Query(_) => None,
        });
        let (_, name, text, what) = ways.min_by_key(|(rank, ..)| *rank)?;
        let headers = InlineTable::from_iter([(name, Value::from(text))]);
        Some(format!(
            "## To authenticate, put the {what} in this variable, and uncomment the line.\n# headers = {headers}\n"
        ))
    }
}
