//! The standard `OTEL_*` variables.

mod parse;
mod variables;

use std::time::Duration;

use anyhow::{Result, bail};
use http::HeaderMap;
use opentelemetry_sdk::trace::Sampler;
use url::Url;

use self::parse::{
    boolean, capture, either, endpoint, headers, pairs, pem_file, positive, propagator, ratio,
    sampler,
};
use self::variables::{FileSetting, Variables, warn};
use crate::export::Signal;
use crate::{Propagators, names};

const OTLP: &str = "OTEL_EXPORTER_OTLP";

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

    /// Reads the variables through `lookup`. A bad value is ignored, with a warning.
    pub fn load(default_service: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        Self::load_with_file(default_service, lookup, |_| None)
    }

    /// The same, with `file` for what the environment leaves unset. Its bad values are errors.
    pub fn load_with_file(
        default_service: &str,
        environment: impl Fn(&str) -> Option<String>,
        file: impl Fn(&str) -> Option<FileSetting>,
    ) -> Result<Self> {
        let vars = Variables { environment: &environment, file: &file };
        let own_name = vars.read("OTEL_SERVICE_NAME", |name| Ok(name.to_owned()))?;
        let formats = vars.read_list("OTEL_PROPAGATORS", propagator)?;
        let chosen = |name, default| formats.as_ref().map_or(default, |all| all.contains(&name));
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
            service_name: (own_name.or(listed_name.map(|(_, name)| name)))
                .unwrap_or_else(|| default_service.into()),
            capture: vars
                .read("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", capture)?
                .unwrap_or(false),
            propagators: Propagators {
                tracecontext: chosen("tracecontext", true),
                baggage: chosen("baggage", true),
                b3: chosen("b3", false),
                b3multi: chosen("b3multi", false),
            },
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

impl Variables<'_> {
    /// An exporter's setting: the signal's own, or else the general one.
    fn exporter<T>(
        &self,
        signal: &str,
        key: &str,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        match self.read(&format!("{OTLP}_{signal}_{key}"), &parse)? {
            None => self.read(&format!("{OTLP}_{key}"), parse),
            own => Ok(own),
        }
    }

    fn destination(&self, signal: Signal) -> Result<Option<Destination>> {
        let upper = &signal.name().to_uppercase();
        let on =
            self.read_list(&format!("OTEL_{upper}_EXPORTER"), |it| either(it, "none", "otlp"))?;
        let grpc = self.exporter(upper, "PROTOCOL", |it| either(it, "http/protobuf", "grpc"))?;
        let grpc = grpc.unwrap_or(false);
        let insecure = self.exporter(upper, "INSECURE", boolean)?.unwrap_or(false);
        let endpoint = |name: String| self.read(&name, |text| endpoint(text, grpc, insecure));
        let url = match endpoint(format!("{OTLP}_{upper}_ENDPOINT"))? {
            None => endpoint(format!("{OTLP}_ENDPOINT"))?.map(|mut url| {
                let path = format!("{}/v1/{}", url.path().trim_end_matches('/'), signal.name());
                url.set_path(if grpc { "" } else { &path });
                url
            }),
            own => own,
        };
        let Some(url) = url.filter(|_| on.is_none_or(|all| all.contains(&true))) else {
            return Ok(None);
        };
        let gzip = self.exporter(upper, "COMPRESSION", |it| either(it, "none", "gzip"))?;
        let timeout = self.exporter(upper, "TIMEOUT", positive)?;
        Ok(Some(Destination {
            signal,
            url,
            grpc,
            gzip: gzip == Some(true),
            headers: self.exporter(upper, "HEADERS", headers)?.unwrap_or_default(),
            timeout: Duration::from_millis(timeout.unwrap_or(10_000)),
            certificate: self.exporter(upper, "CERTIFICATE", pem_file)?,
            identity: self.identity(upper)?,
        }))
    }

    fn identity(&self, signal: &str) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let file = |key| self.exporter(signal, key, pem_file);
        let alone = match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
            (Some(_), None) => format!("{OTLP}_CLIENT_CERTIFICATE"),
            (None, Some(_)) => format!("{OTLP}_CLIENT_KEY"),
            (certificate, key) => return Ok(certificate.zip(key)),
        };
        let problem = "a client's certificate and key must both be set";
        if let Some((place, _)) = self.written(&alone) {
            bail!("{place} is not valid: {problem}");
        }
        warn(format!("{alone} is ignored: {problem}"));
        Ok(None)
    }

    fn sampler(&self) -> Result<(bool, Sampler)> {
        let chosen = self.read("OTEL_TRACES_SAMPLER", sampler)?;
        let (parent_based, mut sampler) = chosen.unwrap_or((true, Sampler::AlwaysOn));
        if let Sampler::TraceIdRatioBased(share) = &mut sampler {
            *share = self.read("OTEL_TRACES_SAMPLER_ARG", ratio)?.unwrap_or(*share);
        }
        Ok((parent_based, sampler))
    }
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
    fn a_malformed_value_is_ignored_in_the_environment_and_an_error_in_a_file() {
        for (name, value) in [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", "localhost:4318"),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "carrier-pigeon"),
            ("OTEL_EXPORTER_OTLP_LOGS_TIMEOUT", "10s"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "no-equals-sign"),
            ("OTEL_TRACES_SAMPLER", "sometimes"),
            ("OTEL_PROPAGATORS", "jaeger"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "0"),
        ] {
            let endpoint = ("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "http://a");
            assert!(load(&[(name, value), endpoint]).unwrap().exports(), "{name}");
            let environment = |asked: &str| (asked == endpoint.0).then(|| endpoint.1.into());
            let file = |asked: &str| (asked == name).then(|| ("the key".into(), value.into()));
            let error = Config::load_with_file("test", environment, file).err().unwrap();
            assert_eq!(error.to_string(), "the key is not valid", "{name}");
        }
    }

    #[test]
    fn the_known_entries_of_a_list_count() {
        let chosen = load(&[("OTEL_PROPAGATORS", "xray, B3")]).unwrap().propagators;
        assert!(chosen.b3 && !chosen.tracecontext && !chosen.baggage);
        assert!(load(&[("OTEL_PROPAGATORS", "xray")]).unwrap().propagators.tracecontext);
    }
}
