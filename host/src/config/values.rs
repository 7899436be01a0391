//! The kinds of string that manifests and settings hold. Each expands `${…}`.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use serde::de::{self, Deserialize, Deserializer};

use super::dead_mounts::{ANSWER_WITHIN, look_at};
use super::expand::reading;
use super::{Stamp, places};

const AUTH_SCHEMES: [&str; 4] = ["Bearer", "Basic", "Token", "ApiKey"];
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// Reads each type from a TOML string with its `parse`, and describes it to editors.
macro_rules! from_string {
    ($($type:ident: $expected:literal;)*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let written = String::deserialize(deserializer)
                    .map_err(|_| de::Error::custom(concat!("expected ", $expected)))?;
                Self::parse(&written).map_err(|error| de::Error::custom(format!("{error:#}")))
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "description": $expected})
            }
        }
    )*};
}

from_string! {
    Text: "text in quotes";
    Secret: "text in quotes, such as \"${TOKEN}\" or \"${file:PATH}\"";
    FolderPath: "a folder's path in quotes";
    FilePath: "a file's path in quotes";
    Size: "a size in quotes, with a unit, such as \"256MiB\"";
    Timeout: "a time in quotes, with a unit, such as \"30s\"";
    Rate: "a rate in quotes, such as \"100/s\"";
}

/// Displays as it was written, since what it expands to may be secret.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Text {
    written: String,
    value: String,
}

impl Text {
    pub fn parse(written: &str) -> Result<Self> {
        Ok(Self { value: reading(|it| it.expand(written, false))?, written: written.into() })
    }

    pub fn as_str(&self) -> &str {
        &self.value
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

/// Never printed, and redacted from telemetry.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret {
    value: Arc<str>,
    is_expanded: bool,
}

impl Secret {
    pub fn parse(written: &str) -> Result<Self> {
        let value = reading(|it| it.expand(written, true))?;
        let secret = Self { is_expanded: value != written, value: value.into() };
        reading(|it| it.sources.secrets.push(secret.value.to_string()));
        let scheme = secret.value.split(' ').next().unwrap_or_default();
        if AUTH_SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)) {
            secret.redact_after_scheme();
        }
        Ok(secret)
    }

    /// A value that stands among secrets, and is none.
    pub(super) fn unredacted(text: &Text) -> Self {
        Self { value: text.as_str().into(), is_expanded: false }
    }

    /// The token of `Bearer TOKEN` is as secret alone.
    pub(super) fn redact_after_scheme(&self) {
        let token = self.value.split_once(' ').map(|(_, token)| token.trim().to_owned());
        reading(|it| it.sources.secrets.extend(token));
    }

    /// Whether it comes from a variable or a file, and is not spelled out.
    pub fn is_expanded(&self) -> bool {
        self.is_expanded
    }

    pub fn as_str(&self) -> &str {
        &self.value
    }

    pub fn expose(&self) -> Arc<str> {
        self.value.clone()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// A folder that exists. A relative path starts at the file that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FolderPath {
    pub written: Text,
    pub real: PathBuf,
    /// Where a link or a rename could have redirected it.
    pub places: Vec<PathBuf>,
}

impl FolderPath {
    fn parse(written: &str) -> Result<Self> {
        let written = Text::parse(written)?;
        ensure!(!written.as_str().is_empty(), "the path `{written}` is empty");
        let named = reading(|it| it.path(written.as_str()));
        reading(|it| it.watched.add_mount(&named));
        let found = look_at(&named, |path| (path.canonicalize(), path.is_dir(), places(path)));
        let (real, is_folder, places) = found.with_context(|| {
            format!("cannot open `{written}`: it does not answer within {ANSWER_WITHIN:?}")
        })?;
        let real = real.with_context(|| format!("cannot open `{written}`"))?;
        ensure!(
            is_folder,
            "`{written}` is not a folder, and only folders can be mounted; mount the one that holds \
             it or, to show that file alone, move or hard-link it (`ln FILE FOLDER/`) into a new one"
        );
        Ok(Self { written, real, places })
    }
}

/// A file, as it was when the file that names it was read. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePath {
    pub named: PathBuf,
    /// So that a change to the file is a change to whatever holds this.
    stamp: Option<Stamp>,
}

impl FilePath {
    fn parse(written: &str) -> Result<Self> {
        let written = Text::parse(written)?;
        let named = reading(|it| it.path(written.as_str()));
        Ok(Self::watched(named))
    }

    /// The file beside the one being read that has its stem, and then `suffix`.
    pub fn companion(suffix: &str) -> Self {
        let mut named = reading(|it| it.file.with_extension("")).into_os_string();
        named.push(suffix);
        Self::watched(named.into())
    }

    fn watched(named: PathBuf) -> Self {
        reading(|it| it.watched.add(&named));
        Self { stamp: Stamp::of(&named), named }
    }
}

/// Bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl Size {
    fn parse(written: &str) -> Result<Self> {
        let text = Text::parse(written)?;
        let size = text.as_str().trim();
        let parsed = size.parse::<ByteSize>().ok().filter(|_| size.ends_with(char::is_alphabetic));
        let bytes = parsed.map(|size| size.as_u64()).filter(|bytes| *bytes > 0);
        bytes.map(Self).with_context(|| {
            format!("`{text}` is not a size above zero with a unit, such as \"256MiB\"")
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&ByteSize(self.0).to_string().replace(".0 ", " "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout(pub Duration);

impl Timeout {
    fn parse(written: &str) -> Result<Self> {
        let text = Text::parse(written)?;
        duration(text.as_str()).map(Self).with_context(|| {
            format!("`{text}` is not a time from 1ms to 24h with a unit, such as \"30s\"")
        })
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

fn duration(text: &str) -> Option<Duration> {
    let range = Duration::from_millis(1)..=MAX_TIMEOUT;
    humantime::parse_duration(text.trim()).ok().filter(|duration| range.contains(duration))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub calls: u32,
    pub per: Duration,
}

impl Rate {
    fn parse(written: &str) -> Result<Self> {
        let text = Text::parse(written)?;
        let rate = text.as_str().split_once('/').and_then(|(calls, per)| {
            let calls = calls.trim().parse().ok().filter(|calls| *calls > 0)?;
            let one = if per.contains(|c: char| c.is_ascii_digit()) { "" } else { "1" };
            Some(Self { calls, per: duration(&format!("{one}{}", per.trim()))? })
        });
        rate.with_context(|| format!("`{text}` is not a rate such as \"100/s\" or \"5/10m\""))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} per {}", self.calls, Timeout(self.per))
    }
}
