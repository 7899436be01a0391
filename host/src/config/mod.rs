//! Reading the TOML files that operators write: manifests and settings.

mod dead_mounts;
mod expand;
mod headers;
mod places;
mod stamp;
mod template;
mod values;
mod watched;
mod writers;

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};
use url::{Host, Url};

use expand::Reading;
pub use expand::{ONLY_IN_CREDENTIALS, Sources, literal};
pub use headers::headers;
pub use places::places;
pub use stamp::Stamp;
pub use template::{Part, Template};
pub use values::{FilePath, FolderPath, Rate, Secret, Size, Text, Timeout};
pub use watched::{Due, Watched};

/// On every request of the host's own. Some APIs refuse one that has none.
pub const USER_AGENT: &str = concat!("Belljar/", env!("CARGO_PKG_VERSION"));
/// What web pages and word processors put in place of spaces and quotes.
const LOOKALIKES: [char; 5] = ['\u{a0}', '“', '”', '‘', '’'];
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A file's meaning, and what else it rests on. A file that failed has sources too.
pub struct Loaded<T> {
    pub value: Result<T>,
    /// None if there is no file, or it cannot be read.
    pub text: Option<String>,
    pub sources: Sources,
    pub watched: Watched,
}

/// Parses `path`, expanding `${…}`. No file means the default.
pub fn load<T: DeserializeOwned + Default>(path: &Path) -> Loaded<T> {
    let mut text = None;
    let (value, Reading { sources, watched, .. }) =
        expand::beside(path, || match path.symlink_metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(T::default()),
            _ => parse(path, text.insert(read_text(path)?)),
        });
    Loaded { value, text, sources, watched }
}

/// Parses `text` as if it were the file at `path`.
pub fn load_text<T: DeserializeOwned>(path: &Path, text: &str) -> Loaded<T> {
    let (value, Reading { sources, watched, .. }) = expand::beside(path, || parse(path, text));
    Loaded { value, text: Some(text.into()), sources, watched }
}

/// The text of a small file.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is not a file");
        ensure!(metadata.len() <= MAX_FILE_BYTES, "it is over the limit of 1 MiB");
        String::from_utf8(std::fs::read(path)?).map_err(|_| anyhow!("save it as UTF-8"))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Whether `url` is surely this machine, where plain HTTP is as safe as HTTPS.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether nobody on the network can read or alter what goes to and from `url`.
pub fn is_trustworthy(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
}

/// The error gives the line's number, never its text, which may hold a secret.
fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    let parsed = DeTable::parse(text).and_then(|mut root| {
        quote_decimals(root.get_mut());
        T::deserialize(toml::Deserializer::from(root))
    });
    parsed.map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let key = text.lines().nth(line - 1).and_then(leading_key);
        let key = key.map(|key| format!(" (`{key}`)")).unwrap_or_default();
        let is_pasted = text.lines().nth(line - 1).is_some_and(|it| it.contains(LOOKALIKES));
        let hint = if is_pasted && text.parse::<toml::Table>().is_err() {
            "; the line has a no-break space or a curly quote, so retype it"
        } else {
            ""
        };
        anyhow!("{}:{line}{key}: {}{hint}", path.display(), explain(error.message()))
    })
}

/// A variable is text, and as a number the version `1.10` would become "1.1". Serde is given only
/// the number, so the digits are kept here.
fn quote_decimals(root: &mut DeTable) {
    let Some(DeValue::Table(env)) = root.get_mut("env").map(|it| it.get_mut()) else { return };
    for (_, value) in env.iter_mut() {
        if let DeValue::Float(number) = value.get_ref() {
            let digits = number.as_str().to_owned();
            *value.get_mut() = DeValue::String(digits.into());
        }
    }
}

pub fn leading_key(line: &str) -> Option<&str> {
    let key = line.split_once('=')?.0.trim();
    key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)).then_some(key)
}

fn explain(message: &str) -> String {
    let message = ["a nonzero u32", "a nonzero usize"]
        .iter()
        .fold(message.to_owned(), |message, it| message.replace(it, "a whole number above zero"));
    if message.starts_with("invalid type: string")
        && let Some((_, expected)) = message.rsplit_once(", expected ")
    {
        return format!("found a string, expected {expected}");
    }
    let message = message.replace("unknown field", "unknown key");
    let mut quoted = message.split('`').skip(1).step_by(2);
    let typed = quoted.next().filter(|_| message.starts_with("unknown "));
    let hint = typed.map(|typed| did_you_mean(typed, quoted)).unwrap_or_default();
    format!("{message}{hint}")
}

/// A clause that names the candidate which `typed` is probably a slip for, if there is one.
pub fn did_you_mean<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let typed = typed.chars().take(128).collect::<String>().to_lowercase();
    let scored = candidates.map(|it| (strsim::jaro_winkler(&typed, it), it));
    let best = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, meant)| format!("; did you mean `{meant}`?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Debug, Default, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Sample {
        timeout: Option<Timeout>,
        memory: Option<Size>,
        headers: BTreeMap<String, Secret>,
    }

    fn sample(text: &str) -> Result<Sample> {
        parse(Path::new("a.toml"), text)
    }

    #[test]
    fn a_windows_file_with_spaced_units_is_read() {
        let read = sample("\u{feff}timeout = \"30 s\"\r\nmemory = \"256 mib\"\r\n").unwrap();
        assert_eq!((read.timeout.unwrap().0.as_secs(), read.memory.unwrap().0), (30, 256 << 20));
        assert!(read.headers.is_empty());
    }

    #[test]
    fn errors_name_the_line_and_the_key_meant_but_no_value() {
        let error = sample("\ntimout = \"1s\"").unwrap_err().to_string();
        assert!(error.contains("a.toml:2") && error.contains("mean `timeout`"), "{error}");
        let error = sample("headers = \"Bearer hunter2\"").unwrap_err().to_string();
        assert!(error.contains("headers") && !error.contains("hunter2"), "{error}");
    }
}
