//! The values that `OTEL_*` variables take.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry_sdk::trace::Sampler;
use url::Url;

use super::variables::entries;
use crate::context::decode_pair;

pub fn sampler(text: &str) -> Result<(bool, Sampler)> {
    let name = text.to_lowercase();
    let root = name.strip_prefix("parentbased_");
    let sampler = match root.unwrap_or(&name) {
        "always_on" => Sampler::AlwaysOn,
        "always_off" => Sampler::AlwaysOff,
        "traceidratio" => Sampler::TraceIdRatioBased(1.0),
        _ => bail!(
            "expected always_on, always_off or traceidratio, with or without parentbased_, found \
             `{text}`"
        ),
    };
    Ok((root.is_some(), sampler))
}

pub fn ratio(text: &str) -> Result<f64> {
    let ratio = text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
    ratio.ok_or_else(|| anyhow!("expected a number from 0 to 1, found `{text}`"))
}

pub fn either(text: &str, no: &str, yes: &str) -> Result<bool> {
    let is_yes = text.eq_ignore_ascii_case(yes);
    ensure!(is_yes || text.eq_ignore_ascii_case(no), "expected {no} or {yes}, found `{text}`");
    Ok(is_yes)
}

pub fn boolean(text: &str) -> Result<bool> {
    either(text, "false", "true")
}

pub fn capture(text: &str) -> Result<bool> {
    match text.to_uppercase().as_str() {
        "SPAN_ONLY" | "SPAN_AND_EVENT" => Ok(true),
        "NO_CONTENT" | "EVENT_ONLY" => Ok(false),
        _ => boolean(text),
    }
}

pub fn positive<T: FromStr + Default + PartialOrd>(text: &str) -> Result<T> {
    let number = text.parse().ok().filter(|number| *number > T::default());
    number.ok_or_else(|| anyhow!("expected a whole number above zero, found `{text}`"))
}

pub fn endpoint(text: &str, grpc: bool, insecure: bool) -> Result<Url> {
    let scheme = match (grpc && !text.contains("://"), insecure) {
        (true, true) => "http://",
        (true, false) => "https://",
        (false, _) => "",
    };
    let url = Url::parse(&format!("{scheme}{text}")).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("expected a URL such as http://localhost:4318")
}

pub fn pem_file(path: &str) -> Result<Vec<u8>> {
    let pem = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    ensure!(pem.contains("-----BEGIN "), "{path} is not a PEM file");
    Ok(pem.into_bytes())
}

/// The values may be secret, so errors do not quote them.
pub fn pairs(text: &str) -> Result<Vec<(String, String)>> {
    entries(text).map(|entry| decode_pair(entry).context("expected key=value,key=value")).collect()
}

pub fn headers(text: &str) -> Result<HeaderMap> {
    let header = |(name, value): (String, String)| {
        let mut value = HeaderValue::try_from(value)?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name)?, value))
    };
    pairs(text)?.into_iter().map(header).collect()
}

pub fn propagator(text: &str) -> Result<&'static str> {
    let known = ["tracecontext", "baggage", "b3", "b3multi", "none"];
    let found = known.into_iter().find(|name| name.eq_ignore_ascii_case(text));
    found.ok_or_else(|| anyhow!("expected one of {}, found `{text}`", known.join(", ")))
}
