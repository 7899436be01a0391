//! `npm:PACKAGE[@VERSION]`

use std::fmt;

use anyhow::{Result, ensure};

const SCHEME: &str = "npm:";

/// A package in a registry, and perhaps a version, a range or a tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub name: String,
    pub version: Option<String>,
}

impl Spec {
    /// Nothing for a source of another kind.
    pub fn parse(source: &str) -> Option<Result<Self>> {
        source.strip_prefix(SCHEME).map(Self::split)
    }

    fn split(text: &str) -> Result<Self> {
        let at = text.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
        let (name, version) = at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c))
        };
        let named = match name.strip_prefix('@').and_then(|it| it.split_once('/')) {
            Some((scope, rest)) => is_word(scope) && is_word(rest),
            None => is_word(name),
        };
        let is_range = |range: &str| {
            range.starts_with(|c| c != '.')
                && range.chars().all(|c| c.is_ascii_alphanumeric() || "-._+~^<>=*| ".contains(c))
        };
        ensure!(
            named && version.is_none_or(is_range),
            "{text:?} is not a package in a registry; write npm:NAME, npm:@SCOPE/NAME, or either \
             with @VERSION"
        );
        Ok(Self { name: name.into(), version: version.map(Into::into) })
    }

    /// The name without its scope.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it names `exact`'s package, with that version or with none.
    pub fn allows(&self, exact: &Self) -> bool {
        self.name == exact.name && (self.version.is_none() || self.version == exact.version)
    }

    /// As npm takes it.
    pub(crate) fn for_npm(&self) -> String {
        format!("{}@{}", self.name, self.version.as_deref().unwrap_or("latest"))
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.name)?;
        self.version.as_ref().map_or(Ok(()), |version| write!(f, "@{version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_reads_back_as_it_was_written() {
        for text in ["npm:a", "npm:a@1.2.3-rc.1", "npm:@s/a", "npm:@s/a@>=1 <2", "npm:a@next"] {
            let spec = Spec::parse(text).unwrap().unwrap();
            assert_eq!((spec.to_string().as_str(), spec.short_name()), (text, "a"));
        }
        assert!(Spec::parse("a.wasm").is_none());
    }

    #[test]
    fn only_a_registry_can_be_named() {
        let specs =
            ["", "@", "@s", "a@", "../a", "u/repo", "a@.", "a@u/repo", "a@file:x", "-a", "é"];
        for text in specs {
            assert!(Spec::split(text).is_err(), "{text}");
        }
    }
}
