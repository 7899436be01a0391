//! Granting a mount, a store, a question or a variable.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use belljar_telemetry::expand;
use toml_edit::{Array, InlineTable, Item, Table, Value, value};

use super::{Draft, set, strings};
use crate::catalog::Manifest;
use crate::sandbox::{Ask, Mount, StoreGrant};

/// `HOST:GUEST[:rw]`
#[derive(Clone)]
pub struct MountGrant {
    host: String,
    guest: String,
    write: bool,
}

impl FromStr for MountGrant {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let paths = text.strip_suffix(":rw").or(text.strip_suffix(":ro")).unwrap_or(text);
        let (host, guest) = paths.rsplit_once(':').context("expected HOST:GUEST[:rw]")?;
        // The manifest's relative paths start at its own folder, and the operator's do not.
        let host = match host.starts_with(['~', '$']) {
            true => host.into(),
            false => std::path::absolute(host)?.to_str().context("it is not UTF-8")?.into(),
        };
        Ok(Self { host, guest: guest.into(), write: text.ends_with(":rw") })
    }
}

impl Draft<'_> {
    pub fn grant_mount(&mut self, grant: &MountGrant) -> Result<()> {
        let mut table = Table::from_iter([("host", &grant.host), ("guest", &grant.guest)]);
        table.extend(grant.write.then_some(("write", true)));
        let mount: Mount = self.read(&table)?;
        let manifest = std::path::absolute(self.path)?;
        let folder = manifest.parent().unwrap_or(&manifest).canonicalize()?;
        ensure!(
            !folder.starts_with(&mount.host.real),
            "`{}` contains the manifests; mount a narrower folder",
            grant.host
        );
        let Some(old) = self.tables("mount")?.iter_mut().find(|it| is_at(it, grant)) else {
            return self.append("[[mount]]", &table);
        };
        set(&mut old["host"], &grant.host);
        if grant.write || old.contains_key("write") {
            set(&mut old["write"], grant.write);
        }
        Ok(())
    }

    pub fn revoke_mount(&mut self, grant: &MountGrant) -> Result<()> {
        self.tables("mount")?.retain(|table| !is_at(table, grant));
        Ok(())
    }

    /// With no `size`, a store that is there keeps its own.
    pub fn grant_store(&mut self, size: Option<&str>) -> Result<()> {
        let table = Table::from_iter(size.map(|size| ("size", size)));
        self.read::<StoreGrant>(&table)?;
        let Some(store) = self.document.as_table_mut().get_mut("store") else {
            return self.append("[store]", &table);
        };
        let store = store.as_table_like_mut().context("`store` must be a table")?;
        size.into_iter().for_each(|size| set(store.entry("size").or_insert(Item::None), size));
        Ok(())
    }

    /// The data stays, for when it is granted again.
    pub fn revoke_store(&mut self) {
        self.document.remove("store");
    }

    pub fn set_ask(&mut self, kind: Ask, granted: bool) {
        let before = self.document.get("ask").map(strings).unwrap_or_default();
        if before.contains(&kind.name()) != granted {
            let others = before.into_iter().filter(|it| *it != kind.name());
            let after: Array = others.chain(granted.then_some(kind.name())).collect();
            set(&mut self.document["ask"], after);
        }
    }

    pub fn grant_variable(&mut self, name: &str, text: &str) -> Result<()> {
        check_references(text)?;
        match Manifest::has_key(name) {
            true => self.put_variable(name, InlineTable::from_iter([("value", text)]).into()),
            false => self.put_variable(name, text.into()),
        }
    }

    /// The secret is the host's variable of the same name, unless the manifest already says where
    /// it comes from.
    pub fn grant_secret(&mut self, name: &str, send_to: Option<&str>) -> Result<()> {
        let old = self.document.get("env").and_then(|env| env.get(name)).cloned();
        let old = old.and_then(|item| item.into_value().ok()?.as_inline_table().cloned());
        let mut entry = old.filter(|it| it.contains_key("secret")).unwrap_or_default();
        if entry.is_empty() {
            ensure!(
                name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
                "{name:?} cannot name one of the host's variables; use letters, digits and _"
            );
            entry.insert("secret", format!("${{{name}}}").into());
        }
        if let Some(url) = send_to {
            let sample = InlineTable::from_iter([("secret", "sample"), ("send_to", url)]);
            self.read::<Manifest>(&format!("env.A = {sample}"))?;
            entry.insert("send_to", url.into());
            entry.fmt();
        }
        self.put_variable(name, entry.into())
    }

    pub fn revoke_variable(&mut self, name: &str) {
        if let Some(env) = self.document.get_mut("env").filter(|it| !it.is_none()) {
            env.as_table_like_mut().and_then(|env| env.remove(name));
        }
    }

    fn put_variable(&mut self, name: &str, entry: Value) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        ensure!(!name.is_empty() && name.chars().all(is_plain), "{name:?} cannot name a variable");
        let Some(env) = self.document.as_table_mut().get_mut("env") else {
            return self.append("[env]", &Table::from_iter([(name, value(entry))]));
        };
        let env = env.as_table_like_mut().context("`env` must be a table")?;
        set(env.entry(name).or_insert(Item::None), entry);
        Ok(())
    }
}

/// A malformed `${…}` would take the tool out of service, whatever variables the host has.
fn check_references(text: &str) -> Result<String> {
    expand::references(text, |reference| match reference.strip_prefix("file:") {
        Some(path) => check_references(path),
        None => expand::variable(reference, |_| Some(String::new()), check_references),
    })
}

fn is_at(mount: &Table, grant: &MountGrant) -> bool {
    let guest = mount.get("guest").and_then(Item::as_str).unwrap_or_default();
    guest.trim_end_matches('/') == grant.guest.trim_end_matches('/')
}
