//! `NAME.lock`: every package of a server, by version and by hash. It names no registry.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{Spec, fingerprint};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub package: String,
    /// Which of the package's programs is the server.
    pub bin: String,
    /// By path, such as `node_modules/a/node_modules/b`.
    pub packages: BTreeMap<String, Locked>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub name: String,
    pub version: String,
    pub integrity: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    rest: T,
}

impl Lock {
    pub fn parse(text: &str) -> Result<Self> {
        let damaged = "it is not a lock that `belljar add` wrote";
        let Versioned::<serde_json::Value> { format, rest } =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).context(damaged)?;
        ensure!(format == FORMAT, "its format is {format}, which needs a newer Belljar");
        let lock: Self = serde_json::from_value(rest).context(damaged)?;
        ensure!(lock.server().is_some(), "it has no entry for {}", lock.package);
        for (path, locked) in &lock.packages {
            // Given a hash that it cannot read, npm would check nothing.
            let (algorithm, hash) = locked.integrity.split_once('-').unwrap_or_default();
            let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
            ensure!(
                matches!(algorithm, "sha1" | "sha256" | "sha384" | "sha512")
                    && hash.starts_with(is_base64),
                "it has no integrity hash for {path}"
            );
        }
        Ok(lock)
    }

    pub fn to_text(&self) -> String {
        let file = Versioned { format: FORMAT, rest: self };
        serde_json::to_string_pretty(&file).expect("its keys are strings") + "\n"
    }

    /// The same however the file is laid out.
    pub fn fingerprint(&self) -> String {
        fingerprint([self.to_text().as_bytes()])
    }

    /// The package, at exactly its version.
    pub fn spec(&self) -> Spec {
        Spec { name: self.package.clone(), version: self.server().map(|it| it.version.clone()) }
    }

    fn server(&self) -> Option<&Locked> {
        self.packages.get(&format!("node_modules/{}", self.package))
    }

    /// The releases of each package, wherever in the tree they lie.
    pub fn releases(&self) -> BTreeMap<&str, BTreeSet<&Locked>> {
        let mut releases = BTreeMap::<_, BTreeSet<_>>::new();
        for locked in self.packages.values() {
            releases.entry(locked.name.as_str()).or_default().insert(locked);
        }
        releases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"{"format": 1, "package": "a", "bin": "a", "packages": {
        "node_modules/a": {"name": "a", "version": "1.0.0", "integrity": "sha512-AA=="}}}"#;

    #[test]
    fn layout_is_no_change() {
        let lock = Lock::parse(TEXT).unwrap();
        let saved = format!("\u{feff}{}", lock.to_text().replace('\n', "\r\n"));
        assert_eq!(Lock::parse(&saved).unwrap().fingerprint(), lock.fingerprint());
        assert_eq!(lock.spec().to_string(), "npm:a@1.0.0");
    }

    #[test]
    fn what_would_pin_nothing_is_refused() {
        for (from, to, words) in [
            ("\"format\": 1", "\"format\": 2, \"new\": 0", "newer Belljar"),
            ("sha512-AA==", "", "no integrity hash"),
            ("sha512-AA==", "none-AA==", "no integrity hash"),
            ("node_modules/a", "node_modules/b", "no entry"),
            ("}}}", "", "not a lock"),
        ] {
            let error = Lock::parse(&TEXT.replace(from, to)).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
