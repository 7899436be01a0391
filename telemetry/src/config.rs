//! The standard `OTEL_*` variables.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry_sdk::trace::Sampler;
use url::Url;

use crate::context::decode_pair;
use crate::export::Signal;
use crate::{Propagators, names};

/// Where and how one signal is sent.
#[derive(Clone)]
pub(crate) struct Destination {
    pub signal: Signal,
    pub url: Url,
    pub grpc: bool,
    pub gzip: bool,
    pub headers: HeaderMap,
    pub timeout: Duration,
    /// PEM: a further root to trust.
    pub certificate: Option<Vec<u8>>,
    /// PEM: the client's certificate and key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Config {
    pub service_name: String,
    /// Whether arguments, results and error text may be exported.
    pub capture: bool,
    pub propagators: Propagators,
    pub(crate) resource: Vec<(String, String)>,
    pub(crate) destinations: Vec<Destination>,
    /// Whether a parent's decision overrides `sampler`.
    pub(crate) parent_based: bool,
    pub(crate) sampler: Sampler,
    pub(crate) queue_size: usize,
    pub(crate) metric_interval: Duration,
}

impl Config {
    pub fn from_env(default_service: &str) -> Result<Self> {
        Self::load(default_service, |name| std::env::var(name).ok())
    }

    /// Reads the variables through `lookup`. An error names the variable at fault.
    pub fn load(default_service: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let vars = Variables(&lookup);
        let mut resource = vars.read("OTEL_RESOURCE_ATTRIBUTES", pairs)?.unwrap_or_default();
        let listed_name = resource.extract_if(.., |(key, _)| key == names::SERVICE_NAME).last();
        let mut destinations = Vec::new();
        if vars.read("OTEL_SDK_DISABLED", boolean)? != Some(true) {
            for signal in Signal::ALL {
                destinations.extend(vars.destination(signal)?);
            }
        }
        let (parent_based, sampler) = vars.sampler()?;
        Ok(Self {
            service_name: (vars.get("OTEL_SERVICE_NAME").or(listed_name.map(|(_, name)| name)))
                .unwrap_or_else(|| default_service.into()),
            capture: vars
                .read("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", capture)?
                .unwrap_or(false),
            propagators: vars.read("OTEL_PROPAGATORS", propagators)?.unwrap_or(Propagators {
                tracecontext: true,
                baggage: true,
                ..Default::default()
            }),
            resource,
            destinations,
            parent_based,
            sampler,
            queue_size: vars.read("OTEL_BSP_MAX_QUEUE_SIZE", positive)?.unwrap_or(65_536),
            metric_interval: Duration::from_millis(
                vars.read("OTEL_METRIC_EXPORT_INTERVAL", positive)?.unwrap_or(60_000),
            ),
        })
    }

    pub fn exports(&self) -> bool {
        !self.destinations.is_empty()
    }

    /// One sentence for start-up, without credentials.
    pub fn describe(&self) -> String {
        let places = self.destinations.iter().map(|to| {
            let protocol = if to.grpc { "gRPC" } else { "HTTP" };
            format!("{} over {protocol}", to.url.origin().ascii_serialization())
        });
        let mut places: Vec<_> = places.collect();
        places.dedup();
        let content = if self.capture { ", with content" } else { "" };
        match places.is_empty() {
            true => "telemetry goes nowhere; set OTEL_EXPORTER_OTLP_ENDPOINT to export it".into(),
            false => format!("telemetry goes to {}{content}", places.join(" and ")),
        }
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    /// The specification counts an empty value as unset.
    fn get(&self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn read<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let parsed = self.get(name).map(|value| parse(&value));
        parsed.transpose().with_context(|| format!("{name} is not valid"))
    }

    fn destination(&self, signal: Signal) -> Result<Option<Destination>> {
        let upper = signal.name().to_uppercase();
        let specific = |key| format!("OTEL_EXPORTER_OTLP_{upper}_{key}");
        let name = |key| match self.get(&specific(key)) {
            Some(_) => specific(key),
            None => format!("OTEL_EXPORTER_OTLP_{key}"),
        };
        let on = self.read(&format!("OTEL_{upper}_EXPORTER"), |it| either(it, "none", "otlp"))?;
        let grpc = self.read(&name("PROTOCOL"), |it| either(it, "http/protobuf", "grpc"))?;
        let grpc = grpc.unwrap_or(false);
        let insecure = self.read(&name("INSECURE"), boolean)?.unwrap_or(false);
        let url = self.read(&name("ENDPOINT"), |text| endpoint(text, grpc, insecure))?;
        let Some(mut url) = url.filter(|_| on != Some(false)) else { return Ok(None) };
        if !grpc && name("ENDPOINT") != specific("ENDPOINT") {
            url.set_path(&format!("{}/v1/{}", url.path().trim_end_matches('/'), signal.name()));
        }
        let file = |key| self.read(&name(key), pem_file);
        let identity = match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => bail!("set both {} and {}", name("CLIENT_CERTIFICATE"), name("CLIENT_KEY")),
        };
        Ok(Some(Destination {
            signal,
            url,
            grpc,
            gzip: self.read(&name("COMPRESSION"), |it| either(it, "none", "gzip"))? == Some(true),
            headers: self.read(&name("HEADERS"), headers)?.unwrap_or_default(),
            timeout: Duration::from_millis(
                self.read(&name("TIMEOUT"), positive)?.unwrap_or(10_000),
            ),
            certificate: file("CERTIFICATE")?,
            identity,
        }))
    }

    fn sampler(&self) -> Result<(bool, Sampler)> {
        let Some(name) = self.get("OTEL_TRACES_SAMPLER").map(|name| name.to_lowercase()) else {
            return Ok((true, Sampler::AlwaysOn));
        };
        let ratio = |text: &str| {
            let ratio = text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
            ratio.ok_or_else(|| anyhow!("expected a number from 0 to 1, found `{text}`"))
        };
        let root = name.strip_prefix("parentbased_");
        let sampler = match root.unwrap_or(&name) {
            "always_on" => Sampler::AlwaysOn,
            "always_off" => Sampler::AlwaysOff,
            "traceidratio" => Sampler::TraceIdRatioBased(
                self.read("OTEL_TRACES_SAMPLER_ARG", ratio)?.unwrap_or(1.0),
            ),
            _ => bail!(
                "OTEL_TRACES_SAMPLER is not valid: expected always_on, always_off or traceidratio, \
                 with or without parentbased_, found `{name}`"
            ),
        };
        Ok((root.is_some(), sampler))
    }
}

fn either(text: &str, no: &str, yes: &str) -> Result<bool> {
    let is_yes = text.eq_ignore_ascii_case(yes);
    ensure!(is_yes || text.eq_ignore_ascii_case(no), "expected {no} or {yes}, found `{text}`");
    Ok(is_yes)
}

fn boolean(text: &str) -> Result<bool> {
    either(text, "false", "true")
}

fn capture(text: &str) -> Result<bool> {
    match text.to_uppercase().as_str() {
        "SPAN_ONLY" | "SPAN_AND_EVENT" => Ok(true),
        "NO_CONTENT" | "EVENT_ONLY" => Ok(false),
        _ => boolean(text),
    }
}

fn positive<T: FromStr + Default + PartialOrd>(text: &str) -> Result<T> {
    let number = text.parse().ok().filter(|number| *number > T::default());
    number.ok_or_else(|| anyhow!("expected a whole number above zero, found `{text}`"))
}

fn endpoint(text: &str, grpc: bool, insecure: bool) -> Result<Url> {
    let scheme = match (grpc && !text.contains("://"), insecure) {
        (true, true) => "http://",
        (true, false) => "https://",
        (false, _) => "",
    };
    let url = Url::parse(&format!("{scheme}{text}")).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("expected a URL such as http://localhost:4318")
}

fn pem_file(path: &str) -> Result<Vec<u8>> {
    let pem = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    ensure!(pem.contains("-----BEGIN "), "{path} is not a PEM file");
    Ok(pem.into_bytes())
}

/// The values may be secret, so errors do not quote them.
fn pairs(text: &str) -> Result<Vec<(String, String)>> {
    let entries = text.split(',').filter(|entry| !entry.trim().is_empty());
    entries.map(|entry| decode_pair(entry).context("expected key=value,key=value")).collect()
}

fn headers(text: &str) -> Result<HeaderMap> {
    let header = |(name, value): (String, String)| {
        let mut value = HeaderValue::try_from(value)?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name)?, value))
    };
    pairs(text)?.into_iter().map(header).collect()
}

fn propagators(text: &str) -> Result<Propagators> {
    let mut chosen = Propagators::default();
    for name in text.to_lowercase().split(',').map(str::trim) {
        match name {
            "tracecontext" => chosen.tracecontext = true,
            "baggage" => chosen.baggage = true,
            "b3" => chosen.b3 = true,
            "b3multi" => chosen.b3multi = true,
            "none" | "" => {}
            _ => bail!("expected tracecontext, baggage, b3, b3multi or none, found `{name}`"),
        }
    }
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(vars: &[(&str, &str)]) -> Result<Config> {
        Config::load("test", |name| {
            vars.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).into())
        })
    }

    #[test]
    fn only_the_general_endpoint_gains_a_signal_path() {
        let config = load(&[
            ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://collector:4318/base/"),
            ("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "http://loki/otlp"),
            ("OTEL_METRICS_EXPORTER", "none"),
        ]);
        let urls: Vec<_> =
            config.unwrap().destinations.iter().map(|it| it.url.to_string()).collect();
        assert_eq!(urls, ["http://collector:4318/base/v1/traces", "http://loki/otlp"]);
    }

    #[test]
    fn nothing_is_sent_without_an_endpoint_or_when_disabled() {
        assert!(load(&[]).unwrap().destinations.is_empty());
        let disabled = [("OTEL_EXPORTER_OTLP_ENDPOINT", "http://a"), ("OTEL_SDK_DISABLED", "TRUE")];
        assert!(load(&disabled).unwrap().destinations.is_empty());
    }

    #[test]
    fn a_malformed_value_names_its_variable() {
        for (name, value) in [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", "localhost:4318"),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "carrier-pigeon"),
            ("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "10s"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "no-equals-sign"),
            ("OTEL_TRACES_SAMPLER", "sometimes"),
            ("OTEL_PROPAGATORS", "jaeger"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "0"),
        ] {
            let loaded = load(&[(name, value), ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://a")]);
            assert!(loaded.err().unwrap().to_string().contains(name), "{name}");
        }
    }
}
