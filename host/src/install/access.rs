//! The one grant that `add` writes: the address that the operator typed.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use http::HeaderName;
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Table, value};

/// How an API or a remote server is reached.
#[derive(clap::Args, Default)]
pub struct Access {
    /// A header for an API or a remote server, such as 'Authorization: Bearer ${TOKEN}'
    #[arg(long, value_name = "NAME: VALUE")]
    pub header: Vec<String>,
    /// Let an API's or a remote server's name resolve to a private address
    #[arg(long)]
    pub private: bool,
}

impl Access {
    pub fn is_given(&self) -> bool {
        !self.header.is_empty() || self.private
    }

    /// Each name, and its value as it was typed. An error quotes nothing, since it may be secret.
    pub fn headers(&self) -> Result<Vec<(&str, &str)>> {
        let parsed = self.header.iter().map(|typed| {
            let at = typed.find([':', '=']).context("write --header as 'NAME: VALUE'")?;
            let (name, value) = (typed[..at].trim(), typed[at + 1..].trim());
            ensure!(HeaderName::from_str(name).is_ok(), "write --header as 'NAME: VALUE'");
            Ok((name, value))
        });
        parsed.collect()
    }

    /// Gives `manifest` a rule for `url`. One that it has already keeps its methods and approval.
    pub fn grant<'m>(
        &self,
        manifest: &'m mut DocumentMut,
        url: &str,
        methods: &[&str],
        approve: bool,
    ) -> Result<&'m mut Table> {
        let rules = manifest.entry("http").or_insert(ArrayOfTables::new().into());
        let rules = rules
            .as_array_of_tables_mut()
            .context("write its manifest's rules as [[http]] tables")?;
        let is_for_url = |rule: &Table| {
            let allow = rule.get("allow").and_then(|it| it.as_str());
            allow.is_some_and(|it| it.trim_end_matches('/') == url.trim_end_matches('/'))
        };
        if !rules.iter().any(is_for_url) {
            let mut rule = Table::new();
            rule["allow"] = value(url);
            rule["methods"] = value(Array::from_iter(methods.iter().copied()));
            if approve {
                rule["approve"] = value(true);
            }
            rules.push(rule);
        }
        let rule = rules.iter_mut().find(|rule| is_for_url(rule)).context("its rule has gone")?;
        if self.private {
            rule["private"] = value(true);
        }
        for (name, text) in self.headers()? {
            let headers = rule.entry("headers").or_insert(value(InlineTable::new()));
            let headers =
                headers.as_table_like_mut().context("its rule's `headers` is no table")?;
            headers.insert(name, value(text));
        }
        Ok(rule)
    }
}
