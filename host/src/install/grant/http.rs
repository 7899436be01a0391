//! Granting requests. Where rules overlap only one is used, so a new one must not take a
//! credential or an approval away from requests that had it.

use anyhow::{Context, Result, bail};
use http::Method;
use toml_edit::{Array, Item, Table, value};
use url::Url;

use super::{Draft, describe, set, strings};
use crate::config::Text;
use crate::sandbox::HttpRule;

const DEFAULT_METHODS: [&str; 2] = ["GET", "HEAD"];

pub struct HttpGrant {
    pub url: String,
    pub methods: Vec<String>,
    pub private: bool,
    pub approve: bool,
}

/// The manifest's rules, by their place in it.
struct Rules {
    tables: Vec<Table>,
    urls: Vec<Url>,
    parsed: Vec<HttpRule>,
}

impl Rules {
    fn index_of(&self, rule: &HttpRule) -> Option<usize> {
        self.parsed.iter().position(|it| std::ptr::eq(it, rule))
    }

    fn used_for(&self, method: &Method, url: &Url) -> Option<usize> {
        self.index_of(
            HttpRule::nearest(&self.parsed, method, url).filter(|it| it.allows(method, url))?,
        )
    }
}

impl Draft<'_> {
    pub fn grant_http(&mut self, grant: &HttpGrant) -> Result<()> {
        let url = self.checked_url(grant)?;
        let named = grant.methods.iter().map(String::as_str);
        for name in named.chain(DEFAULT_METHODS.into_iter().filter(|_| grant.methods.is_empty())) {
            let method = name.parse()?;
            let before = self.rules()?;
            self.grant_method(grant, &method, &url, &before)?;
            self.restore_outranked(&method, &url, &before)?;
        }
        Ok(())
    }

    fn grant_method(
        &mut self,
        grant: &HttpGrant,
        method: &Method,
        url: &Url,
        rules: &Rules,
    ) -> Result<()> {
        let used = rules.used_for(method, url);
        let nearest =
            HttpRule::nearest(&rules.parsed, method, url).and_then(|it| rules.index_of(it));
        let has = |index: usize, key| {
            rules.tables[index].get(key).is_some_and(|it: &Item| it.as_bool() != Some(false))
        };
        let lacks = |index: usize| {
            grant.private && !rules.parsed[index].is_private()
                || grant.approve && !has(index, "approve")
        };
        if used.is_some_and(|index| !lacks(index)) {
            return Ok(());
        }
        // `reads` was said of the rule's own methods, and would let another pass as no write.
        let is_editable = |index: &usize| {
            is_same(&rules.urls[*index], url) && (used.is_some() || !has(*index, "reads"))
        };
        let Some(index) = nearest.filter(is_editable) else {
            let mut table = copy(nearest.map(|index| &rules.tables[index]), &grant.url, method);
            if used.is_none() && nearest.is_some_and(|index| has(index, "reads")) {
                table.remove("reads");
            }
            add_flags(&mut table, grant);
            return self.add_rule(table);
        };
        let table = self.tables("http")?.get_mut(index).context("the rule is gone")?;
        add_flags(table, grant);
        if used.is_none() {
            add_methods(table, [method.to_string()]);
        }
        Ok(())
    }

    /// An exact host outranks a wildcard, even for a longer path. Such a path keeps its terms.
    fn restore_outranked(&mut self, method: &Method, granted: &Url, before: &Rules) -> Result<()> {
        let after = self.rules()?;
        for (index, table) in before.tables.iter().enumerate() {
            let mut url = granted.clone();
            let start = granted.path().trim_end_matches('/').split('/');
            let rest = before.urls[index].path().split('/').skip(start.clone().count());
            url.set_path(&start.chain(rest).collect::<Vec<_>>().join("/"));
            if before.parsed[index].allows(method, &url)
                && before.used_for(method, &url) == Some(index)
                && before.used_for(method, granted) != Some(index)
                && after.used_for(method, &url) != Some(index)
            {
                self.add_rule(copy(Some(table), url.as_str(), method))?;
            }
        }
        Ok(())
    }

    /// A rule that differs from the last only in its methods joins it.
    fn add_rule(&mut self, table: Table) -> Result<()> {
        let terms = |table: &Table| {
            let others = table.iter().filter(|(key, _)| *key != "methods");
            others
                .map(|(key, item)| format!("{key}={}", item.to_string().trim()))
                .collect::<Vec<_>>()
        };
        match self.tables("http")?.iter_mut().last().filter(|last| terms(last) == terms(&table)) {
            Some(last) => add_methods(last, methods(&table)),
            None => self.append("[[http]]", &table)?,
        }
        Ok(())
    }

    /// Takes the methods from each rule for just this URL; with none named, the whole rule.
    pub fn revoke_http(&mut self, grant: &HttpGrant) -> Result<()> {
        let (url, before) = (self.checked_url(grant)?, self.rules()?);
        let (tables, mut revoked) = (self.tables("http")?, grant.methods.clone());
        for index in (0..before.urls.len()).rev().filter(|it| is_same(&before.urls[*it], &url)) {
            let mut kept = methods(&before.tables[index]);
            let is_named = |it: &mut String| grant.methods.is_empty() || grant.methods.contains(it);
            revoked.extend(kept.extract_if(.., is_named));
            match tables.get_mut(index).filter(|_| !kept.is_empty()) {
                Some(table) => set(&mut table["methods"], Array::from_iter(kept)),
                None => drop(tables.remove(index)),
            }
        }
        let after = self.rules()?;
        let asked = revoked.iter().map(String::as_str);
        for name in asked.chain(DEFAULT_METHODS.into_iter().filter(|_| revoked.is_empty())) {
            if let Some(index) = after.used_for(&name.parse()?, &url) {
                let wider = describe::rule(&after.tables[index]);
                bail!("{name} would still be allowed by the wider rule `{wider}`; revoke that one");
            }
        }
        Ok(())
    }

    fn checked_url(&self, grant: &HttpGrant) -> Result<Url> {
        let mut table = Table::from_iter([("allow", &grant.url)]);
        table["methods"] =
            value(Array::from_iter(grant.methods.iter().map(String::as_str).chain(["GET"])));
        self.read::<HttpRule>(&table)?;
        self.url_of(&table)
    }

    fn url_of(&self, rule: &Table) -> Result<Url> {
        #[derive(serde::Deserialize)]
        struct Allow {
            allow: Text,
        }
        Ok(self.read::<Allow>(rule)?.allow.as_str().trim().parse()?)
    }

    fn rules(&mut self) -> Result<Rules> {
        let tables: Vec<Table> = self.tables("http")?.iter().cloned().collect();
        let (mut urls, mut parsed) = (Vec::new(), Vec::new());
        for mut table in tables.clone() {
            table.retain(|key, _| !matches!(key, "headers" | "oauth"));
            parsed.push(self.read(&table).context("cannot read one of its [[http]] rules")?);
            urls.push(self.url_of(&table)?);
        }
        Ok(Rules { tables, urls, parsed })
    }
}

pub(super) fn methods(rule: &Table) -> Vec<String> {
    let names = rule.get("methods").map_or(DEFAULT_METHODS.into(), strings);
    names.into_iter().map(|name| name.trim().to_uppercase()).collect()
}

fn add_methods(rule: &mut Table, more: impl IntoIterator<Item = String>) {
    let all: Array = methods(rule).into_iter().chain(more).collect();
    set(&mut rule["methods"], all);
}

fn add_flags(rule: &mut Table, grant: &HttpGrant) {
    for (key, asked) in [("private", grant.private), ("approve", grant.approve)] {
        // `approve = "operator"` is stricter, and stays.
        if asked && rule.get(key).is_none_or(|it| it.as_bool() == Some(false)) {
            set(&mut rule[key], true);
        }
    }
}

/// A rule for `url` and `method`, on the terms of `model`.
fn copy(model: Option<&Table>, url: &str, method: &Method) -> Table {
    let mut table = Table::from_iter([("allow", url)]);
    table["methods"] = value(Array::from_iter([method.as_str()]));
    for (key, item) in model.into_iter().flatten() {
        if let (false, Ok(mut term)) = (table.contains_key(key), item.clone().into_value()) {
            term.decor_mut().clear();
            table[key] = value(term);
        }
    }
    table
}

fn is_same(a: &Url, b: &Url) -> bool {
    a.as_str().trim_end_matches('/') == b.as_str().trim_end_matches('/')
}
